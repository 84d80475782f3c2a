import cv2
import numpy as np
import pytest
from stepping import make_learner, open_envs

from drillbook.algos.data.collector import Collector
from drillbook.contracts import ConfigError, EpisodeStart
from drillbook.envs.atari import Atari, find_game
from drillbook.envs.config import EnvConfig
from drillbook.envs.factory import make_env
from drillbook.envs.resize import AreaResize
from drillbook.runner.storage.upgrade.envs import upgrade_config


@pytest.mark.parametrize(
    "name", ["space_invaders", "ALE/SpaceInvaders-v5", "SpaceInvadersNoFrameskip-v4"]
)
def test_a_game_goes_by_any_of_its_names(name):
    assert find_game(name) == "space_invaders"


@pytest.mark.parametrize(("source", "size"), [((210, 160), 84), ((250, 160), 84), ((210, 160), 64)])
def test_resizing_gives_what_opencv_gives(source, size):
    frame = np.random.default_rng(0).integers(256, size=source, dtype=np.uint8)
    expected = cv2.resize(frame, (size, size), interpolation=cv2.INTER_AREA)
    difference = AreaResize(source, (size, size))(frame) - expected.astype(int)
    assert np.abs(difference).max() <= 1
    assert np.count_nonzero(difference) < 0.01 * size**2


def test_a_step_is_four_frames_and_stacks_the_brighter_of_the_last_two():
    env, twin = Atari("pong"), Atari("pong")
    for each in (env, twin):
        each.reset(seed=0)
        before = [each.step(0)[0] for _ in range(30)][-1]
    frames = env.ale.getEpisodeFrameNumber()
    after = env.step(2)[0]
    assert env.ale.getEpisodeFrameNumber() == frames + 4

    screens = []
    for _ in range(4):
        twin.ale.act(twin.ale.getMinimalActionSet()[2])
        screens.append(twin.ale.getScreenGrayscale())
    assert not np.array_equal(screens[2], screens[3])
    expected = cv2.resize(np.maximum(*screens[2:]), (84, 84), interpolation=cv2.INTER_AREA)
    np.testing.assert_allclose(after[..., 3].astype(int), expected, atol=1)
    assert np.array_equal(after[..., :3], before[..., 1:])


def test_three_lives_log_one_episode_with_the_unclipped_score():
    with open_envs(range(1), library="atari", id="SpaceInvaders") as envs:
        envs.reset({0: EpisodeStart(3)})
        rewards, endings = [], []
        while not any(endings):
            ended = envs.step(np.array([1]))
            rewards.append(envs.latest.reward[0])
            if ended:
                endings.append(ended[0])
                final_state = envs.call("ale")[0].getRAM()
                envs.reset({0: EpisodeStart(4)})
    assert [bool(each) for each in endings] == [False, False, True]
    assert endings[2].length == len(rewards)
    assert max(rewards) == 1
    # The game keeps its own score, in decimal digits.
    assert endings[2].score == int(f"{final_state[102]:02x}{final_state[104]:02x}") > sum(rewards)


def test_a_game_is_cut_at_the_frame_cap_and_loads_in_workers():
    with open_envs(workers=2, library="atari", id="Pong", kwargs={"max_frames": 200}) as envs:
        collector = Collector(envs, 0)
        rollout = collector.collect(make_learner(envs).policy, 50)
    assert rollout.truncated.sum(0).tolist() == [1, 1]
    assert not rollout.terminated.any()


def test_sticky_actions_follow_the_seed():
    def play(stickiness):
        env = Atari("pong", repeat_action_probability=stickiness)
        env.reset(seed=0)
        return np.array([env.step(2 + step % 2)[0] for step in range(40)])

    assert np.array_equal(play(0.25), play(0.25))
    assert not np.array_equal(play(0.25), play(0))


def frames_and_stickiness(env):
    env.reset(seed=0)
    counts = [env.step(0) and env.ale.getEpisodeFrameNumber() for _ in range(30)]
    return set(np.diff(counts).tolist()), env._stickiness


@pytest.mark.parametrize(
    ("name", "kwargs", "expected"),
    [
        ("Pong", {}, ({4}, 0)),
        ("ALE/Pong-v5", {}, ({4}, 0.25)),
        ("ALE/Pong-v5", {"repeat_action_probability": 0.5}, ({4}, 0.5)),
        ("PongNoFrameskip-v4", {}, ({4}, 0)),
        ("Pong-v0", {}, ({2, 3, 4}, 0.25)),
    ],
)
def test_an_id_means_what_it_means_in_gymnasium(name, kwargs, expected):
    env = make_env(EnvConfig(library="atari", id=name, kwargs=kwargs))
    assert frames_and_stickiness(env) == expected


def test_a_run_of_format_1_goes_on_without_sticky_actions():
    document = {"env": {"library": "atari", "id": "Pong-v0", "kwargs": {}}}
    upgrade_config(document)
    assert frames_and_stickiness(make_env(EnvConfig(**document["env"]))) == ({4}, 0)


@pytest.mark.parametrize(
    ("name", "message"), [("Combat", "cannot play Combat"), ("ALE/Pong-v6", "mean ALE/Pong-v5")]
)
def test_what_the_emulator_cannot_play_is_refused(name, message):
    with pytest.raises(ConfigError, match=message):
        make_env(EnvConfig(library="atari", id=name))
