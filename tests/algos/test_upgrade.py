"""A format-1 run keeps the inputs, the layout and the exploration that it had."""

import copy
from pathlib import Path

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict

from drillbook.runner.storage.space_states import space_to_state
from drillbook.runner.storage.upgrade.algos import anchor_paths, upgrade_config, upgrade_state

VECTOR = Box(0, 1, (2,))
ON_POLICY = {"network": {"memory_size": 64, "log_std": -1.0}}
OFF_POLICY = {"network": {"output_init": None}, "replay": {"stacked_frames": "auto"}}


def upgraded(algo, space, wrappers=(), **more):
    document = copy.deepcopy({"algo": algo, "env": {"wrappers": [*wrappers]}, **more})
    spaces = None if space is None else {"observation": space_to_state(space)}
    upgrade_config(document, lambda: spaces)
    once = copy.deepcopy(document)
    upgrade_config(document, lambda: spaces)
    assert document == once
    return document


def test_networks_keep_the_parts_that_they_read():
    space = Dict(_top=VECTOR, arm=Dict(_mass=VECTOR))
    assert upgraded(ON_POLICY, space)["algo"]["network"]["unhidden"] == ["arm/_mass"]
    assert upgraded(OFF_POLICY, space)["algo"]["network"]["unhidden"] == ["_top", "arm/_mass"]


@pytest.mark.parametrize(("shape", "frames"), [((4, 36, 36), 4), ((36, 36, 12), False)])
def test_replay_and_frame_stacks_keep_their_layout(shape, frames):
    document = upgraded(OFF_POLICY, Box(0, 255, shape, np.uint8), ["FrameStack"])
    assert document["algo"]["replay"]["stacked_frames"] == frames
    assert document["env"]["wrappers"] == [{"_target_": "FrameStack", "declare_axis": False}]


def test_a_start_from_trained_weights_stays_as_it_was():
    assert upgraded(OFF_POLICY, VECTOR, init_from="run")["algo"]["epsilon_start"] == 1
    assert upgraded(ON_POLICY, None, init_from="run")["algo"]["network"]["log_std"] is None


def test_data_files_are_found_from_where_the_run_was_started():
    Path("project").mkdir()
    Path("project/a.npz").touch()
    document = {"algo": {"demonstrations": {"file": "a.npz"}}}
    anchor_paths(document, "project")
    assert document["algo"]["demonstrations"]["file"] == str(Path("project/a.npz").resolve())


def test_the_learner_s_state_gains_what_a_resume_compares():
    td3 = {"algorithm": {"trainers": {}, "demonstrations": 7}, "config": None}
    upgrade_state(td3)
    assert td3["algorithm"]["demonstrations"] == {"actions": 7}
