"""What networks and replay take of an observation is never a guess."""

import numpy as np
import pytest
import replay_toys
import torch
from hazard_toys import SPACES, Noise
from running import train

import drillbook
from drillbook.contracts import ConfigError
from drillbook.envs.config import EnvConfig
from drillbook.envs.stacks import stacked_frames
from drillbook.runner.storage.run_folder import RunFolder

NOISE = ["env=gym", "env.entry_point=hazard_toys:Noise", "eval.final=false", "steps=64"]


@pytest.mark.parametrize("algo", ["ppo", "sac", "td3", "dqn"])
def test_no_network_sees_a_key_with_an_underscore(algo):
    run = train if algo == "ppo" else replay_toys.train
    config = [
        *NOISE,
        f"algo={algo}",
        "env.kwargs.sees=secrets",
        f"env.kwargs.discrete={algo == 'dqn'}",
    ]
    policy = drillbook.load_policy(run("run", *config))
    paths = [("seen",), ("arm", "angle"), ("_answer",), ("arm", "_mass")]
    assert [policy.reads(path) for path in paths] == [True, True, False, False]
    first_layers = [each for each in policy.modules() if isinstance(each, torch.nn.Linear)]
    assert min(each.in_features for each in first_layers) == 4
    seen = SPACES["secrets"].sample()
    assert policy.act(seen) == policy.act(seen | {"_answer": np.float32([np.nan, 9])})

    policy = drillbook.load_policy(run("unhidden", *config, "algo.network.unhidden=[arm/_mass]"))
    assert [policy.reads(path) for path in paths] == [True, True, False, True]
    with pytest.raises(ConfigError, match="hidden from the networks, and the observation has no"):
        run("blind", *config, "env.kwargs.sees=only_secrets")


def stored_bytes(folder):
    checkpoints = RunFolder(folder).checkpoints
    return sum(len(checkpoints.fetch(name)) for name in checkpoints.find().shards)


@pytest.mark.parametrize(
    ("env", "channels", "rows_of_an_episode"),
    [
        (["env.kwargs.sees=depth_camera"], 4, 5),
        (["env.kwargs.sees=camera", "env.wrappers=[FrameStack]"], 3, 8),
        (["env.kwargs.sees=camera", "env.wrappers=[FrameStack,ScaleReward]"], 3, 8),
    ],
)
def test_frames_are_shared_only_in_a_known_stack(env, channels, rows_of_an_episode):
    config = ["algo=td3", "algo.network.encoder=cnn_tiny", "algo.replay.size=1000"]
    folder = replay_toys.train("run", *NOISE, *config, *env)
    assert stored_bytes(folder) / (16 * rows_of_an_episode) == pytest.approx(
        36**2 * channels, abs=32
    )


@pytest.mark.parametrize(
    ("env", "frames"),
    [
        ({"library": "atari"}, 4),
        ({"library": "atari", "kwargs": {"frame_stack": 2}, "wrappers": ["FallPenalty"]}, 2),
        ({"library": "atari", "wrappers": ["RepeatAction"]}, 1),
        ({"wrappers": [{"_target_": "FrameStack", "frames": 3}]}, 3),
        ({"wrappers": ["FrameStack", "ObservationNoise"]}, 1),
        ({"wrappers": ["mine:FrameStack"]}, 1),
    ],
)
def test_a_stack_is_known_only_if_nothing_may_change_it(env, frames):
    assert stacked_frames(EnvConfig(id="pong", **env)) == frames


@pytest.mark.parametrize(("shape", "channels"), [("4,6,3", 12), ("3,5,6", 12), ("4,5,1", 4)])
def test_a_stack_of_small_grids_keeps_its_channels(shape, channels):
    noise = "{_target_:ObservationNoise,std:0.1}"
    config = [f"env.kwargs.sees=[{shape}]", f"env.wrappers=[FrameStack,{noise}]"]
    policy = drillbook.load_policy(train("run", *NOISE, *config, "algo.network.encoder=cnn_grid"))
    assert policy.pi[0].in_channels == channels


def encoder(kind):
    return f"algo.network.encoder={{_target_:hazard_toys.Encoder,kind:{kind}}}"


@pytest.mark.parametrize("kind", ["no_dropout", "frozen_batch_norm", "layer_norm"])
def test_an_encoder_that_repeats_itself_is_taken_whatever_its_layers(kind):
    assert drillbook.load_policy(train("run", *NOISE, encoder(kind))).act(Noise().reset()[0]).size


@pytest.mark.parametrize(
    ("kind", "cause"),
    [
        ("rare_dropout", "each time"),
        ("noise", "each time"),
        ("batch_norm", "rest of the batch"),
        ("centring", "rest of the batch"),
        ("two_modes", "after `eval"),
    ],
)
def test_one_that_does_not_is_refused(kind, cause):
    with pytest.raises(ConfigError, match=f"algo.network.encoder: .*{cause}"):
        train("run", *NOISE, encoder(kind))
