"""Every algorithm reads a space in the same way, and takes the same keys and users' modules."""

import numpy as np
import onnxruntime
import pytest
import replay_toys
import running
import torch
from network_toys import Cockpit
from pydantic import TypeAdapter
from running import weights
from torch import nn
from torch.testing import assert_close

import drillbook
from drillbook.algos.backend.transfer import as_tensor
from drillbook.algos.sac.policy import SquashedPolicy
from drillbook.algos.spaces import storage_dtype
from drillbook.contracts import ConfigError, Spaces, to_record
from drillbook.runner.cli import main
from drillbook.runner.config.registry import learner_class
from drillbook.runner.storage.upgrade.networks import upgrade_state

ALGOS = ["ppo", "sac", "td3", "dqn"]
ENCODER = "algo.network.encoder={_target_:network_toys.Encoder,width:4}"
ACTOR = "algo.network.actor=network_toys:Whole"
CRITIC = "algo.network.critic=network_toys:Whole"
Q_FUNCTION = "algo.network.critic={_target_:network_toys.Whole,actions:2}"
SMALL = {"hidden": [8], "encoder": "cnn_tiny"}


def train(folder, algo, *overrides, camera=False):
    env = ["env=gym", "env.entry_point=network_toys:Cockpit", f"env.kwargs.camera={camera}"]
    env += [f"env.kwargs.discrete={algo == 'dqn'}", "algo.normalize_observations=true"]
    run = running.train if algo in ("ppo", "trpo", "acktr") else replay_toys.train
    return run(folder, f"algo={algo}", *env, "eval.final=false", "steps=128", *overrides)


def config_and_spaces(algo, **network):
    env, schema = Cockpit(discrete=algo == "dqn"), TypeAdapter(learner_class(algo, None).Config)
    config = schema.validate_python({"name": algo, "network": network})
    return config, Spaces(env.observation_space, env.action_space)


def policy_of(algo, **network):
    return learner_class(algo, None).make_policy(*config_and_spaces(algo, **network))


def batch_of(policy, **parts):
    layout = storage_dtype(policy.observation_space)
    seen = Cockpit().reset(seed=0)[0] | parts
    return as_tensor(np.array([to_record(seen, layout)], layout))


@pytest.mark.parametrize("algo", ALGOS)
def test_a_discrete_part_is_one_hot_unless_it_is_called_numeric(algo):
    for numeric, expected in ([], [0, 1, 0, 0.5, -1]), (["gear"], [2, 0.5, -1]):
        policy = policy_of(algo, **SMALL, numeric=numeric)
        image, vector = policy.input(batch_of(policy, gear=2, speed=[0.5, -1]))
        assert (image.shape, vector.tolist()) == ((1, 1, 36, 36), [expected])


@pytest.mark.parametrize("algo", ALGOS)
def test_the_layers_keys_mean_the_same_everywhere(algo):
    network = {"layer_norm": True, "activation": "silu", "output_init": 1e-4, "init": "orthogonal"}
    layers = list(policy_of(algo, hidden=[8], encoder="cnn_grid", **network).modules())
    places = [i for i, each in enumerate(layers) if isinstance(each, nn.LayerNorm)]
    assert places
    assert all(isinstance(layers[i + 1], nn.SiLU) for i in places)
    hidden = layers[places[0] - 1].weight
    assert_close(hidden @ hidden.T, 2 * torch.eye(8))
    outputs = [each for each in layers if getattr(each, "in_features", 0) == 8]
    assert 0 < max(each.weight.abs().max() for each in outputs) <= 1e-4
    assert next(each for each in layers if isinstance(each, nn.Conv2d)).kernel_size == (2, 2)


def test_a_critic_can_have_several_outputs():
    for critic in (None, {"_target_": "network_toys:Whole", "actions": 2}):
        policy = SquashedPolicy(
            *config_and_spaces("sac", **SMALL, critic=critic), critic_outputs=25
        )
        features = policy.input(batch_of(policy))
        assert policy.values(features, policy.mode(features)).shape == (2, 1, 25)


def test_the_features_of_a_forward_pass_are_the_output_layers_inputs():
    policy = policy_of("ppo", **SMALL)
    outputs = policy.outputs(batch_of(policy))
    assert (policy.feature_size, policy.value_feature_size) == (8, 8)
    assert_close(policy.pi[-1](outputs["features"]), outputs["logits"])
    assert_close(policy.vf[-1](outputs["value_features"])[:, 0], outputs["values"])
    with pytest.raises(ConfigError, match="the actor's features"):
        _ = policy_of("ppo", actor="network_toys:Whole").feature_size


@pytest.mark.parametrize(
    ("algo", "overrides", "camera"),
    [
        ("ppo", [ACTOR, CRITIC], False),
        ("trpo", [ACTOR, "algo.network.encoder=cnn_tiny"], True),
        ("sac", [ACTOR, Q_FUNCTION], False),
        ("sac", ["algo.network.encoder=cnn_tiny"], True),
        ("td3", [Q_FUNCTION, "algo.network.encoder=cnn_tiny"], True),
        ("ddpg", [ACTOR, ENCODER, "algo.noise.parameter=0.2"], False),
        ("ddpg", [ENCODER, "algo.normalize_returns=true", "algo.pop_art=true"], False),
        ("dqn", [CRITIC, "algo.dueling=true"], False),
        ("dqn", [ENCODER], False),
    ],
)
def test_such_networks_are_trained_and_resume_exactly(algo, overrides, camera):
    whole = train("whole", algo, *overrides, camera=camera)
    halved = train("halved", algo, *overrides, "steps=64", "algo.schedule=constant", camera=camera)
    before = drillbook.load_policy(halved).state_dict()
    drillbook.resume(halved, ["steps=128"])
    assert weights(whole).equal(weights(halved))
    for name, after in drillbook.load_policy(halved).state_dict().items():
        if name.endswith("weight"):
            assert after.equal(before[name]) == ("frozen" in name or "unused" in name), name


def test_dqn_learns_the_size_of_its_weight_noise():
    policy = drillbook.load_policy(train("run", "dqn", "algo.network.noisy=true"))
    assert len(policy.advantages[-1].weight_std.unique()) > 1


def test_a_user_s_networks_compile_and_export(caplog):
    eager = train("eager", "sac", ACTOR, Q_FUNCTION, "compile=false")
    compiled = train("compiled", "sac", ACTOR, Q_FUNCTION, "compile=true")
    assert "eager" not in caplog.text.replace(str(eager), "")
    assert_close(weights(compiled), weights(eager), atol=1e-4, rtol=1e-3)

    assert main(["export", "compiled"]) == 0
    seen = Cockpit(camera=False).reset(seed=0)[0]
    inputs = {"observation.gear": [seen["gear"]], "observation.speed": np.float32([seen["speed"]])}
    (actions,) = onnxruntime.InferenceSession("compiled/policy.onnx").run(["action"], inputs)
    np.testing.assert_allclose(actions[0], drillbook.load_policy(compiled).act(seen), atol=1e-5)


def test_a_user_s_networks_go_on_learning_on_two_ranks():
    folder = train("run", "td3", ACTOR, Q_FUNCTION)
    before = weights(folder)
    drillbook.resume(folder, ["steps=192", "launcher.num_cpu=2"])
    assert running.info(folder)["world_size"] == 2
    assert not weights(folder).equal(before)


@pytest.mark.parametrize(
    ("algo", "overrides", "message"),
    [
        ("sac", ["algo.network.memory=lstm"], "memory: replay gives single steps"),
        ("td3", ["algo.network.shared=true"], "shared: each off-policy network"),
        ("dqn", [CRITIC, "algo.network.noisy=true"], "noisy: .* replaces them all"),
        ("dqn", [ACTOR], "actor: the policy is greedy"),
        ("ppo", ["algo.network.action_layer=1"], "action_layer: .* takes no action"),
        ("ppo", [ACTOR, "algo.network.memory=gru"], "memory: .* replaces them all"),
        ("ppo", ["algo.network.actor=os"], "actor: it has no import path"),
        ("ppo", ["algo.network.numeric=[speed]"], "numeric: .* They read gear"),
        ("acktr", ["algo.network.layer_norm=true"], "layer_norm: K-FAC"),
        ("sac", ["algo.network.actor=network_toys:OneOutput"], r"actor: .* \[samples, 4\]"),
        ("sac", [CRITIC], "critic: .* observations and actions"),
        ("dqn", ["algo.network.critic=network_toys:Dropping"], "critic: .* as with dropout"),
        ("ddpg", [Q_FUNCTION, "algo.normalize_returns=true", "algo.pop_art=true"], "pop_art"),
    ],
)
def test_what_cannot_work_is_refused_before_the_start(algo, overrides, message, tmp_path):
    with pytest.raises(ConfigError, match=message):
        train("run", algo, *overrides)
    assert not (tmp_path / "run").exists()


def test_the_example_serves_as_actor_and_q_function(monkeypatch):
    monkeypatch.syspath_prepend(running.ROOT / "examples")
    own = ["algo.network.actor=residual:Residual", "algo.network.critic=residual:QFunction"]
    run = replay_toys.train("run", "algo=td3", "env=pendulum", "steps=64", "eval.final=false", *own)
    assert drillbook.load_policy(run).act([1, 0, 0]).shape == (1,)


def test_a_stored_policy_with_phases_keeps_its_weights():
    weights = {"pi.0.towers.1.0.weight": 1, "head.log_std": 2}
    past = {"entries": [[0, dict(weights)]]}
    state = {"policy": weights, "algorithm": past, "spaces": {"observation": {"kind": "box"}}}
    upgrade_state(state)
    assert weights == past["entries"][0][1] == {"pi.0.networks.1.0.weight": 1, "head.log_std": 2}
