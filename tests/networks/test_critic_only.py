"""Critics see the keys in `algo.critic_only`, and nothing that acts does."""

import numpy as np
import onnxruntime
import pytest
import torch
from gymnasium.spaces import Box, Dict, MultiBinary
from space_runs import batch_of, policy_of, train
from space_toys import SEEN, VECTOR

import drillbook
from drillbook.contracts import ConfigError
from drillbook.runner.cli import main

PLANT = Dict(
    _wind=VECTOR, camera=SEEN["camera"]["camera"], load=Dict(mass=VECTOR, size=VECTOR), speed=VECTOR
)
WAYS = [("ppo", {}), ("ppo", {"memory": "gru"}), ("sac", {}), ("td3", {})]


def value_of(policy, seen):
    batch = batch_of(PLANT, [seen])
    if hasattr(policy, "critics"):
        return policy.values(policy.input(batch), torch.zeros(1, 3))[0].item()
    return policy.value(batch, torch.zeros(1, 1 + policy.hidden_state_size)).item()


def action_of(policy, seen):
    policy.reset()
    return policy.act(seen).tolist()


@pytest.mark.parametrize("keys", [["load/mass", "_wind"], ["camera"], ["load", "speed"]])
@pytest.mark.parametrize(("algo", "network"), WAYS)
def test_only_the_values_depend_on_them(algo, network, keys):
    network = {"hidden": [16], "encoder": "auto", **network}
    policy = policy_of(algo, PLANT, VECTOR, critic_only=keys, network=network)
    PLANT.seed(0)
    seen, other = PLANT.sample(), PLANT.sample()
    heavier = seen["load"] | {"mass": other["load"]["mass"]}
    changes = {key: {key: other[key]} for key in ("camera", "speed", "_wind")}
    for key, change in (changes | {"load/mass": {"load": heavier}}).items():
        is_critics = key in keys or key.split("/")[0] in keys
        is_shown = is_critics or key != "_wind"
        assert (value_of(policy, seen | change) != value_of(policy, seen)) == is_shown
        acts_on_it = is_shown and not is_critics
        # The actor itself, on whole observations as in training.
        batches = [batch_of(PLANT, [each]) for each in (seen, seen | change)]
        memory = [torch.zeros(1, policy.hidden_state_size)] * bool(policy.hidden_state_size)
        first, second = (policy(each, *memory)[0] for each in batches)
        assert first.equal(second) != acts_on_it
        assert policy.reads(tuple(key.split("/"))) == acts_on_it
    bare = {key: each for key, each in seen.items() if key not in keys}
    assert action_of(policy, bare) == action_of(policy, seen)


def test_loaded_and_exported_policies_do_without_them():
    folder = train("run", "sac", "Random", "algo.critic_only=[1/b]", seen="nested", done="vector")
    policy = drillbook.load_policy(folder)
    action = policy.act((2, {"a": np.array([1, 0])}))
    in_torch = policy((torch.tensor([2]), {"a": torch.tensor([[1, 0]])}))
    assert main(["export", str(folder), "--out", "policy.onnx"]) == 0
    given = {"observation.0": np.array([2]), "observation.1.a": np.array([[1, 0]])}
    (exported,) = onnxruntime.InferenceSession("policy.onnx").run(None, given)
    np.testing.assert_allclose([in_torch[0].detach(), exported[0]], [action] * 2, atol=1e-5)


@pytest.mark.parametrize(
    ("algo", "space", "keys", "message"),
    [
        ("ppo", PLANT, {"critic_only": ["load/mas"]}, "Did you mean load/mass"),
        ("sac", VECTOR, {"critic_only": ["mass"]}, "names keys of a Dict"),
        ("sac", PLANT, {"critic_only": ["camera", "load", "speed"]}, "would see nothing"),
        ("ppo", PLANT, {"critic_only": ["load"], "network": {"shared": True}}, "torso of its own"),
        ("reinforce", PLANT, {"critic_only": ["load"]}, "no value function"),
        (
            "sac",
            Dict(a=Box(0, 1), action_mask=MultiBinary(2)),
            {"critic_only": ["action_mask"]},
            "heed",
        ),
    ],
)
def test_what_cannot_be_kept_from_the_actor_is_refused(algo, space, keys, message):
    with pytest.raises(ConfigError, match=message):
        policy_of(algo, space, VECTOR, **keys)
