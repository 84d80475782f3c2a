import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from running import ROOT, train

import drillbook
from drillbook.runner.cli import main
from drillbook.runner.playback.onnx_file import check_against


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
    assert main(["export", "run"]) == 0
    policy = drillbook.load_policy(run)
    assert_acts_like(policy, run / "policy.onnx", np.float32)

    policy.input[0].mean.add_(1)
    with pytest.raises(drillbook.RunError, match="not the torch policy's"):
        check_against(policy, run / "policy.onnx", np.zeros((4, 3), np.float32))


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
    session, memory = onnxruntime.InferenceSession("run/policy.onnx"), policy.blank_memory(1)
    policy.observation_space.seed(0)
    for _ in range(3):
        seen = policy.observation_space.sample() | {"action_mask": np.int8([1, 1, 0])}
        seen["vector"] = seen["vector"].astype(np.float32)
        inputs = {f"observation.{key}": np.array([each]) for key, each in seen.items()}
        action, memory = session.run(["action", "next_memory"], inputs | {"memory": memory})
        assert action == policy.act(seen)
    np.testing.assert_allclose(memory, policy._memory, atol=1e-4)
