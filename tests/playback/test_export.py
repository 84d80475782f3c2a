import json
import sys
from pathlib import Path

import gymnasium
import numpy as np
import onnxruntime
import pytest
from playback_toys import Parts
from running import ROOT, train

import drillbook
from drillbook.runner.cli import main
from drillbook.runner.playback.onnx_file import check_against
from drillbook.runner.playback.wrapper_stages import Stages


def assert_acts_like(policy, path, dtype):
    session = onnxruntime.InferenceSession(path)
    policy.observation_space.seed(1)
    observations = np.array([policy.observation_space.sample() for _ in range(7)], dtype)
    for batch in (observations, observations[:1]):
        (actions,) = session.run(["action"], {"observation": batch})
        np.testing.assert_allclose(actions, [policy.act(each) for each in batch], atol=1e-5)


def test_discrete_actions_from_a_chosen_checkpoint(cartpole):
    assert main(["export", str(cartpole), "--checkpoint=64", "--out=new/model.onnx"]) == 0
    path = Path("new/model.onnx")
    assert_acts_like(drillbook.load_policy(cartpole, checkpoint=64), path, np.float32)
    assert list(path.parent.iterdir()) == [path]
    assert bytes(ROOT) not in path.read_bytes()


def test_continuous_actions_with_the_normaliser_inside():
    run = train("run", "env=pendulum", "algo.normalize_observations=true")
    (run / "policy.onnx").write_text("an earlier model")
    assert main(["export", "run"]) == 0
    policy = drillbook.load_policy(run)
    assert_acts_like(policy, run / "policy.onnx", np.float32)
    assert (run / "policy.1.onnx").read_text() == "an earlier model"

    policy.input[0].mean.add_(1)
    with pytest.raises(drillbook.RunError, match="not the torch policy's"):
        check_against(policy, Stages(), run / "policy.onnx")


def test_images(pong):
    assert main(["export", str(pong), "--out=model.onnx"]) == 0
    assert_acts_like(drillbook.load_policy(pong), "model.onnx", np.uint8)


def test_the_run_s_own_files_cannot_be_the_output(cartpole, refusal):
    assert "ends in .onnx" in refusal("export", cartpole, "--out", cartpole / "run.json")


def test_a_missing_extra_is_named(cartpole, refusal, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxscript", None)  # How Python marks it as absent.
    assert "'.[export]'" in refusal("export", cartpole)


def test_a_model_carries_its_memory_and_names_the_parts_of_dictionaries():
    env = ["env=gym", "env.entry_point=option_toys:Mixed", "algo.network.encoder=cnn_tiny"]
    policy = drillbook.load_policy(train("run", *env, "algo.network.memory=lstm", "steps=64"))
    assert main(["export", "run"]) == 0
    session, memory = (
        onnxruntime.InferenceSession("run/policy.onnx"),
        policy.initial_hidden_state(1),
    )
    policy.observation_space.seed(0)
    for _ in range(3):
        seen = policy.observation_space.sample() | {"action_mask": np.int8([1, 1, 0])}
        seen["vector"] = seen["vector"].astype(np.float32)
        inputs = {f"observation.{key}": np.array([each]) for key, each in seen.items()}
        action, memory = session.run(["action", "next_memory"], inputs | {"memory": memory})
        assert action == policy.act(seen)
    np.testing.assert_allclose(memory, policy._hidden_state, atol=1e-4)


NORMALIZE = "gymnasium.wrappers:NormalizeObservation"
PARTS = ["env=gym", "env.entry_point=playback_toys:Parts"]


def assert_drives_the_bare_env(run, scores):
    """With the very actions that `eval` takes through the wrappers."""
    scores(run, "--episodes=1", "seed=3", "eval.max_steps=9", "--trace=steps.jsonl")
    session = onnxruntime.InferenceSession(run / "policy.onnx")
    env = gymnasium.make("Pendulum-v1")
    observation = env.reset(seed=3)[0]
    for step in map(json.loads, Path("steps.jsonl").read_text().splitlines()):
        assert not np.allclose(observation, step["observation"], atol=0.01)
        (action,) = session.run(None, {"observation": observation[None]})[0]
        np.testing.assert_allclose(action, step["action"], rtol=1e-3, atol=1e-6)
        observation = env.step(action)[0]


@pytest.mark.parametrize(
    "keys",
    [
        ["env=pendulum", f"env.wrappers=[{NORMALIZE},playback_toys:Doubled]"],
        ["env=gym", "env.entry_point=playback_toys:normalized_pendulum"],
    ],
)
def test_a_model_holds_the_trained_statistics_of_wrappers(scores, keys):
    run = train("run", *keys)
    assert main(["export", "run"]) == 0
    assert_drives_the_bare_env(run, scores)


def test_a_model_holds_wrappers_of_dictionaries_and_actions():
    rescale = "{_target_: gymnasium.wrappers.RescaleAction, min_action: -1, max_action: 1}"
    wrappers = (
        f"[{{_target_: DropKeys, keys: [_wind]}}, FlattenObservation, {NORMALIZE}, {rescale}]"
    )
    policy = drillbook.load_policy(train("run", *PARTS, f"env.wrappers={wrappers}"))
    assert main(["export", "run"]) == 0
    seen = Parts().reset(seed=1)[0]
    inputs = {f"observation.{key}": np.array([seen[key]]) for key in ("gear", "lamps", "place")}
    (action,) = onnxruntime.InferenceSession("run/policy.onnx").run(None, inputs)[0]
    wrapped = policy.wrap(Parts()).reset(seed=1)[0]
    np.testing.assert_allclose(action, 2 + 5 * policy.act(wrapped), atol=1e-5)


def test_other_wrappers_are_left_out_only_when_asked(refusal):
    run = train("run", "env=cartpole", f"env.wrappers=[playback_toys:Negated,{NORMALIZE}]")
    assert "Negated may change observations or actions" in refusal("export", run)
    assert not (run / "policy.onnx").exists()
    assert main(["export", "run", "--bare"]) == 0
    policy = drillbook.load_policy(run)
    assert_acts_like(policy, run / "policy.onnx", np.float32)
    notes = onnxruntime.InferenceSession(run / "policy.onnx").get_modelmeta().custom_metadata_map
    mean = policy.wrap(gymnasium.make("CartPole-v1")).get_wrapper_attr("obs_rms").mean
    assert json.dumps(mean.tolist()) in notes["wrappers"]


def test_parts_that_the_policy_does_not_read_are_no_inputs():
    policy = drillbook.load_policy(train("run", *PARTS, "env.wrappers=[ScaleReward]"))
    assert main(["export", "run"]) == 0
    inputs = onnxruntime.InferenceSession("run/policy.onnx").get_inputs()
    seen = Parts().reset(seed=1)[0]
    shown = {key: each for key, each in seen.items() if key != "_wind"}
    assert {each.name for each in inputs} == {f"observation.{key}" for key in shown}
    np.testing.assert_array_equal(policy.act(shown), policy.act(seen))
