"""An exported model, used by a program that has only the file and the bare env."""

import json
import runpy
import subprocess

import numpy as np
import pytest
import torch
from playback_toys import Camera, Doors
from running import ROOT, TINY, info, train
from space_toys import Random

import drillbook
from drillbook.algos.networks.actor_critic import ActorCritic
from drillbook.algos.ppo.config import PPOConfig
from drillbook.envs.factory import spaces_of
from drillbook.envs.wrapping import wrap
from drillbook.runner.cli import main
from drillbook.runner.playback.controller import Controller
from drillbook.runner.playback.wrapper_stages import Stages

SCRIPT = runpy.run_path(str(ROOT / "examples/run_onnx.py"))


def exported(run, *overrides):
    assert main(["export", str(run), *overrides]) == 0
    return SCRIPT["Controller"](run / "policy.onnx")


def assert_same_returns(controller, env, scores):
    for episode in scores["per_episode"]:
        found = SCRIPT["play"](controller, env, episode["seed"])
        assert found == pytest.approx(episode["return"], rel=1e-4)


def test_a_recurrent_policy_with_a_history_describes_itself_and_scores_alike(scores, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    from crane import Crane

    git = "git init -q && git -c user.name=a -c user.email=a commit -qm a --allow-empty"
    commit = subprocess.check_output(f"{git} && git rev-parse HEAD", shell=True, text=True).strip()
    rescale = "{_target_: gymnasium.wrappers.RescaleAction, min_action: -1, max_action: 1}"
    wrappers = f"env.wrappers=[{{_target_: History, steps: 3, key: sensors}}, {rescale}]"
    network = ["algo.network.memory=gru", "algo.network.memory_size=5", "algo.network.init=torch"]
    run = train("run", "env=gym", "env.entry_point=crane:Crane", wrappers, *network, "steps=128")
    controller = exported(run)
    assert_same_returns(controller, Crane(), scores(run, "--episodes=2"))

    about = controller.about
    assert (about["run"], about["step"], about["commit"]) == (info(run)["id"], "128", commit)
    ports = {each["name"]: each for each in [*controller.inputs, *controller.outputs]}
    assert (ports["action"]["low"], ports["action"]["high"]) == ([-20], [20])
    assert (ports["observation.mass"]["low"], ports["observation.mass"]["high"]) == ([0], [None])
    # A flag, and two earlier steps of four sensors and an action.
    assert (ports["history"]["shape"], ports["history"]["next"]) == ([11], "next_history")
    assert json.loads(about["wrappers_inside"]) == ["History", "RescaleAction"]


def test_a_mask_in_info_is_an_input_beside_a_stack_of_frames(scores, refusal):
    wrappers = "env.wrappers=[{_target_: FrameStack, frames: 3}, ActionMask]"
    run = drillbook.train([*TINY, wrappers], env=lambda: Doors()).run_dir
    named = "env.entry_point=playback_toys:Doors"
    assert "env.entry_point=module:callable" in refusal("export", run)
    assert "no key but env.entry_point" in refusal("export", run, "env.wrappers=[]")
    controller = exported(run, named)
    assert [each["name"] for each in controller.inputs] == [
        *("observation", "info.action_mask", "history")
    ]
    assert (controller.outputs[0]["low"], controller.outputs[0]["high"]) == (0, 2)
    assert_same_returns(controller, Doors(), scores(run, named, "--episodes=3"))


def test_tuples_and_narrow_integers_fit_the_bare_env(scores):
    kinds = ["env.kwargs.seen=nested", "env.kwargs.done=mixed", "steps=64"]
    run = train("run", "env=gym", "env.entry_point=space_toys:Random", *kinds)
    controller = exported(run)
    assert [each["dtype"] for each in controller.outputs] == ["int64", "float32", "int32"]
    assert_same_returns(controller, Random("nested", "mixed"), scores(run, "--episodes=2"))


GYMNASIUMS = {"_target_": "gymnasium.wrappers.FrameStackObservation", "stack_size": 3}


@pytest.mark.parametrize(
    ("shape", "wrappers"),
    [
        ((3,), [{"_target_": "SelectFeatures", "keep": [-1, 0]}, "History", "FrameStack"]),
        ((3,), [{"_target_": "History", "steps": 1}, {"_target_": "FrameStack", "frames": 1}]),
        ((2, 2), [{"_target_": "History", "actions": False}]),
        ((8, 8), ["FrameStack"]),
        ((8, 8, 3), ["FrameStack"]),
        ((3, 8, 8), ["FrameStack"]),
        ((3,), [GYMNASIUMS]),
        ((3,), [GYMNASIUMS | {"padding_type": "zero"}, "FlattenObservation"]),
    ],
)
def test_the_policy_sees_what_the_wrappers_would_show_it(shape, wrappers):
    bare, env = Camera(shape), wrap(Camera(shape), wrappers)
    layers, layer = [], env
    while hasattr(layer, "env"):
        layers.insert(0, layer)
        layer = layer.env
    stages = Stages()
    for layer in layers:
        if type(layer).__name__ not in ("ScoreKeeper", "_Checked"):
            stages.add(layer)
    policy, seen = ActorCritic(PPOConfig(name="ppo"), spaces_of(env)), []
    policy.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0][0].numpy()))
    model = Controller(policy, stages)

    history = torch.zeros(1, *model.inputs[-1].space.shape)
    raw, shown = bare.reset(seed=1)[0], env.reset(seed=1)[0]
    for _ in range(6):
        with torch.no_grad():
            action, history = model([torch.tensor(raw[None]), history])
        np.testing.assert_array_equal(seen[-1], shown, strict=True)
        raw, shown = bare.step(action[0].numpy())[0], env.step(action[0].numpy())[0]
