import copy
import re

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete, MultiDiscrete
from running import episodes, rows, train
from stepping import open_envs

from drillbook.contracts import ConfigError, EpisodeStart, RunError, dtype_of, to_record
from drillbook.envs.config import EnvConfig
from drillbook.envs.factory import make_env
from drillbook.envs.wrappers import SHORT_NAMES
from drillbook.envs.wrappers.scores import score_keeper_of
from drillbook.envs.wrapping import wrap
from drillbook.runner.user_code.named import named_code

MAZE = {"entry_point": "drillbook.envs.tasks.maze:Maze"}


class Squares(gymnasium.Env):
    """Shows t and t², always in the same array. It pays 1 a step, and falls at step 3."""

    observation_space, action_space = Box(0, 9, (2,)), Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.t, self.shown = 1, np.ones(2, np.float32)
        return self.shown, {}

    def step(self, action):
        self.t += 1
        self.shown[:] = self.t, self.t**2 % 10
        return self.shown, 1.0, self.t == 4, False, {}


class Showing(gymnasium.Env):
    def __init__(self, shown, info=None, actions=None):
        self.shown, self.info = shown, info or {}
        self.observation_space = Box(0, 255, shown.shape, shown.dtype)
        self.action_space = actions or Discrete(3)

    def reset(self, *, seed=None, options=None):
        return self.shown, self.info

    def step(self, action):
        return self.shown + 1, 0.0, action == 2, False, {}


def entry(name, **arguments):
    return {"_target_": name, **arguments}


def play(*wrappers, actions=(1, 0)):
    env = wrap(Squares(), wrappers)
    env.reset(seed=0)
    env.step(1)  # Nothing of this episode may show in the next.
    seen = [env.reset(seed=0)[0], *(env.step(action)[0] for action in actions)]
    assert all(each in env.observation_space for each in seen)
    return [each.tolist() for each in seen]


def test_history_holds_the_features_then_their_differences_then_the_actions():
    assert play(entry("History", steps=3)) == [
        [1, 1, *(0, 0), *(0, 0), *(0, 0), *(0, 0)],
        [2, 4, *(1, 3), *(0, 0), *(0, 1), *(0, 0)],
        [3, 9, *(1, 5), *(1, 3), *(1, 0), *(0, 1)],
    ]
    assert play(entry("History", steps=2, actions=False))[2] == [3, 9, 1, 5]
    assert play(entry("History", steps=1))[2] == [3, 9]


def test_a_frame_stack_starts_full_of_the_first_frame():
    assert play(entry("FrameStack", frames=2)) == [[1, 1, 1, 1], [1, 1, 2, 4], [2, 4, 3, 9]]


@pytest.mark.parametrize(
    ("shape", "stacked", "newest"),
    [
        ((8, 9), (8, 9, 2), np.s_[..., 1:]),
        ((8, 9, 3), (8, 9, 6), np.s_[..., 3:]),
        ((3, 8, 9), (6, 8, 9), np.s_[3:]),
        ((16, 7, 7), (32, 7, 7), np.s_[16:]),
    ],
)
def test_images_are_stacked_as_channels(shape, stacked, newest):
    env = wrap(Showing(np.zeros(shape, np.uint8)), [entry("FrameStack", frames=2)])
    env.reset()
    expected = np.zeros(stacked)
    expected[newest] = 1
    assert np.array_equal(env.step(0)[0], expected)
    assert env.observation_space == Box(0, 255, stacked, np.uint8)


def test_features_are_kept_or_dropped():
    assert play(entry("SelectFeatures", keep=[-1, 0])) == [[1, 1], [4, 2], [9, 3]]
    assert play(entry("SelectFeatures", drop=[0])) == [[1], [4], [9]]


def test_time_and_the_unshaped_return_become_features():
    timed = [entry("TimeLimit", max_episode_steps=5), "TimeAwareObservation"]
    assert play(entry("ScaleReward", scale=10), *timed, "AddReturn")[2] == [3, 9, 2, 2]


def test_in_a_dict_only_one_key_changes():
    wrappers = ["History", entry("DropKeys", keys=["achieved_goal"])]
    seen, _ = make_env(EnvConfig(**MAZE, wrappers=wrappers)).reset(seed=0)
    plain, _ = make_env(EnvConfig(**MAZE)).reset(seed=0)
    assert seen.keys() == {"observation", "desired_goal"}
    assert seen["observation"].tolist() == [*plain["observation"], *[0] * 12]
    assert np.array_equal(seen["desired_goal"], plain["desired_goal"])


def test_noise_has_its_spread_and_follows_the_reset_s_seed():
    env = wrap(Showing(np.zeros((2000, 2))), [entry("ObservationNoise", std=[0, 3])])
    first, other, again = (env.reset(seed=seed)[0] for seed in (1, 2, 1))
    assert first.std(axis=0) == pytest.approx([0, 3], rel=0.05)
    assert first in env.observation_space
    assert np.array_equal(first, again)
    assert abs(np.corrcoef([first[:, 1], other[:, 1], env.step(0)[0][:, 1]])[0, 1:]).max() < 0.1
    pixels = wrap(Showing(np.zeros(99, np.uint8)), [entry("ObservationNoise", std=3)])
    assert 0 < pixels.reset(seed=0)[0].max() < 15  # None has wrapped round to 255.


@pytest.mark.parametrize(("limit", "expected"), [(9, [7, 2.5]), (1, [7])])
def test_shaping_penalises_a_fall_and_not_a_time_limit(limit, expected):
    wrappers = [
        entry("RepeatAction", num_repeats=2),
        entry("TimeLimit", max_episode_steps=limit),
        entry("ScaleReward", scale=3, offset=1),
        entry("FallPenalty", penalty=1.5),
    ]
    env = wrap(Squares(), wrappers)
    env.reset()
    steps = [env.step(0) for _ in expected]
    assert [step[1] for step in steps] == expected
    assert any(steps[-1][2:4])
    assert score_keeper_of(env).raw_return == len(expected) + 1


def test_a_run_logs_the_raw_return_and_on_request_the_shaped_one():
    wrappers = "env.wrappers=[{_target_: FallPenalty, penalty: 5}]"
    folder = train("run", wrappers, "log.info=[shaped_return]", "compile=false")
    assert all(score == length for score, length in episodes(folder))
    last = rows(folder)[-1]
    assert last["info/shaped_return"] == pytest.approx(last["episode/return"] - 5)


def test_a_mask_comes_from_info_or_from_a_method():
    masks = {"action_mask": (np.array([0, 1]), np.array([1, 0, 0]))}
    env = wrap(Showing(np.zeros(1), masks, MultiDiscrete([2, 3])), ["ActionMask"])
    seen, _ = env.reset()
    assert seen in env.observation_space
    assert (seen["observation"].tolist(), seen["action_mask"].tolist()) == ([0], [0, 1, 1, 0, 0])

    inner = Showing(np.zeros(1))
    inner.action_masks = iter([[True, False, True], [0, 0, 1], [0, 0, 0]]).__next__
    env = wrap(inner, ["ActionMask"])
    seen = [env.reset()[0], env.step(0)[0], env.step(2)[0]]
    assert [each["action_mask"].tolist() for each in seen] == [[1, 0, 1], [0, 0, 1], [1, 1, 1]]


@pytest.mark.parametrize(
    ("mask", "cause"),
    [(None, "gave no mask"), ([1, 1, 0, 0, 0], "allows no action"), ([1, 1], "has 2 entries")],
)
def test_an_unusable_mask_fails_with_the_cause(mask, cause):
    env = Showing(np.zeros(1), {"action_mask": mask}, MultiDiscrete([2, 3]))
    with pytest.raises(RunError, match=cause):
        wrap(env, ["ActionMask"]).reset()


WRAPPED = [
    {
        "id": "Pendulum-v1",
        "wrappers": [
            *("ClipAction", entry("RepeatAction", num_repeats=2), "TimeAwareObservation"),
            *(entry("ObservationNoise", std=0.1), entry("SelectFeatures", drop=[2]), "AddReturn"),
            *("History", entry("ScaleReward", scale=0.1), entry("ClipReward", min_reward=-1)),
        ],
    },
    {
        **MAZE,
        "wrappers": [
            *(entry("ObservationNoise", std=0.1), "FrameStack", "FallPenalty"),
            entry("DropKeys", keys=["achieved_goal"]),
        ],
    },
    {
        "id": "Taxi-v4",
        "wrappers": [
            *("FlattenObservation", "ActionMask", "History"),
            entry("FilterObservation", filter_keys=["observation", "action_mask"]),
            entry("TimeLimit", max_episode_steps=9),
        ],
    },
    {
        "entry_point": "space_toys:Random",
        "kwargs": {"seen": "sequence"},
        "wrappers": [entry("PadSequences", length=99)],
    },
]


def test_every_short_name_is_tried_on_a_resume():
    entries = [each for env in WRAPPED for each in env["wrappers"]]
    assert {each if isinstance(each, str) else each["_target_"] for each in entries} == {
        *SHORT_NAMES
    }


@pytest.mark.parametrize("env", WRAPPED, ids=["pendulum", "maze", "taxi", "sequence"])
def test_wrappers_are_restored_exactly_in_mid_episode(env):
    def go_on(envs, actions):
        results = []
        for action in actions:
            envs.step(action)
            results.append((envs.latest.observation.tobytes(), envs.latest.reward[0], envs.infos()))
        return repr(results), envs.latest.truncated[0], envs.so_far(0)

    with open_envs(range(1), **env) as envs:
        space, layout = envs.spaces.action, dtype_of(envs.spaces.action)
        space.seed(0)
        actions = np.array([[to_record(space.sample(), layout)] for _ in range(13)], layout)
        envs.reset({0: EpisodeStart(1)})
        go_on(envs, actions[:4])
        envs.reset({0: EpisodeStart(2)})
        if env.get("entry_point") == MAZE["entry_point"]:
            envs.set_goal(0, np.array([0.5, 0.5]))
        go_on(envs, actions[4:8])
        state = copy.deepcopy(envs.state_dict())
        expected = go_on(envs, actions[8:])
    with open_envs(range(1), **env) as envs:
        assert envs.load_state_dict(state) == {0}
        assert go_on(envs, actions[8:]) == expected


@pytest.mark.parametrize(
    ("wrapper", "env", "message"),
    [
        ("Histroy", {}, "Did you mean History?"),
        (entry("History", step=3), {}, "Did you mean steps?"),
        (entry("History", steps=0), {}, "History: steps is 0. Input should be greater"),
        (entry("ScaleReward", scale="a lot"), {}, "scale is 'a lot'"),
        (entry("SelectFeatures", keep=[4]), {}, "no feature 4. They run from 0 to 3."),
        (entry("SelectFeatures", keep=[]), {}, "no feature is left"),
        ("SelectFeatures", {}, "either keep or drop"),
        (entry("ObservationNoise", std=[1, 2]), {}, "std has 2 values"),
        (entry("FrameStack", key="image"), {}, "is no Dict"),
        (entry("FrameStack", key="desired"), MAZE, "Did you mean desired_goal?"),
        (entry("DropKeys", keys=["desired"]), MAZE, "Did you mean desired_goal?"),
        ("FrameStack", {"id": "FrozenLake-v1"}, "Put FlattenObservation before it."),
        ("ActionMask", MAZE, "only Discrete and MultiDiscrete"),
        (entry("RepeatAction", num_repeats=0), {}, "RepeatAction: "),
        ("History", {"id": "CartPole-v1", "batched": True}, "wraps a single env"),
    ],
)
def test_a_wrong_wrapper_is_refused_with_the_cause(wrapper, env, message):
    with pytest.raises(ConfigError, match=re.escape(message)) as raised:
        make_env(EnvConfig(**env or {"id": "CartPole-v1"}, wrappers=[wrapper]))
    assert raised.value.key == "env.wrappers"


def test_a_review_points_out_only_code_that_is_not_ours():
    settings = {
        "env.entry_point": MAZE["entry_point"],
        "env.wrappers": ["History", entry("TimeLimit"), "mine:History"],
        "algo.entry_point": "drillbook.envs.tasks.maze:np.load",
    }
    assert [path for _, path in named_code(settings)] == [
        "mine:History",
        "drillbook.envs.tasks.maze:np.load",
    ]
