from collections import Counter

import numpy as np
import pytest
from gymnasium.spaces import Box
from hypothesis import given, settings
from hypothesis import strategies as st
from stepping import make_learner, open_envs

from drillbook.algos.data.collector import Collector
from drillbook.algos.data.config import ReplayConfig
from drillbook.algos.data.priorities import PrioritizedSampler
from drillbook.algos.data.replay import Replay
from drillbook.algos.data.rollout import Rollout
from drillbook.algos.data.sampler import Sampler
from drillbook.contracts import Alone, RunError

RNG = np.random.default_rng


def new_replay(envs=1, capacity=100, **options):
    space, action = Box(0, np.inf, (1,)), np.dtype(int)
    return Replay(ReplayConfig(), space, action, range(envs), capacity, **options)


def transitions(replay, at, gamma, n_step=1):
    return Sampler(replay, gamma, n_step).transitions(at, RNG(0))


class Script:
    """Makes rollouts from letters: s is a step, t terminates, c is cut, and . is padding.

    Every observation is a new number, and a step's action and reward are its observation.
    """

    def __init__(self, envs=1):
        self.now = [1000.0 * slot + 1 for slot in range(envs)]
        # From each step's observation to the next one and its letter.
        self.steps = {}

    def rollout(self, *rows):
        blank = np.zeros((len(rows), 1), np.float32)
        rollout = Rollout.allocate(
            len(rows), np.float32(self.now)[:, None], np.zeros(len(self.now), int), blank
        )
        for t, row in enumerate(rows):
            for slot, letter in enumerate(row):
                seen = self.now[slot]
                rollout.valid[t, slot] = letter != "."
                rollout.observations[t, slot] = rollout.actions[t, slot] = seen
                rollout.rewards[t, slot] = seen
                if letter != ".":
                    self.steps[seen] = (seen + 1, letter)
                    self.now[slot] += 1
                if letter in "tc":
                    (rollout.terminated if letter == "t" else rollout.truncated)[t, slot] = True
                    rollout.final_observations[t, slot] = np.float32([seen + 1])
                    self.now[slot] += 1
        rollout.observations[-1, :, 0] = self.now
        return rollout

    def follow(self, seen, gamma, n_step):
        total, discount = 0, 1
        for _ in range(n_step):
            if seen not in self.steps:
                break
            total, discount = total + discount * seen, discount * gamma
            seen, letter = self.steps[seen]
            discount *= letter != "t"
        return total, discount, seen

    def has_ended(self, seen):
        while seen in self.steps:
            seen, letter = self.steps[seen]
            if letter != "s":
                return True
        return False


ROLLOUTS = st.lists(st.lists(st.text("ssstc.", min_size=2, max_size=2), min_size=1, max_size=9))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(ROLLOUTS, st.integers(1, 4), st.booleans(), st.integers(0, 5))
def test_replay_holds_just_what_a_plain_list_would(rollouts, n_step, whole_episodes, reload_at):
    script, replay = Script(2), new_replay(2, 12, whole_episodes=whole_episodes)
    for number, rows in enumerate(rollouts):
        replay.add(script.rollout(*rows))
        if number == reload_at:
            states, replay = replay.env_states(), new_replay(2, 12, whole_episodes=whole_episodes)
            replay.load_env_states(states)
    newest = [max((s + 1 for s in script.steps if s // 1000 == i), default=0) for i in range(2)]
    expected = {s for s in script.steps if s > newest[int(s // 1000)] - 12}
    expected = {s for s in expected if script.has_ended(s) or not whole_episodes}
    if not expected:
        return
    assert replay.has_steps()
    drawn = transitions(replay, replay.draw(400, RNG(0)), 0.5, n_step)
    seen = drawn.observations[:, 0].tolist()
    assert set(seen) == expected
    assert drawn.actions.tolist() == seen
    found = np.column_stack([drawn.rewards, drawn.discounts, drawn.next_observations])
    np.testing.assert_allclose(found, [script.follow(each, 0.5, n_step) for each in seen])


@pytest.mark.parametrize(("truncates", "target"), [(True, 10), (False, 1)])
def test_a_time_limit_bootstraps_from_the_final_observation(truncates, target):
    with open_envs(entry_point="toys:Counting", kwargs={"truncates": truncates}) as envs:
        learner = make_learner(envs, "dqn", collect_steps=20)
        learner.collect(Collector(envs, 0), 0)
    drawn = transitions(learner.replay, learner.replay.draw(100, RNG(0)), gamma=0.9)
    assert (drawn.next_observations == drawn.observations + 1).all()
    targets = drawn.rewards + drawn.discounts * 10
    assert set(targets[drawn.observations[:, 0] == 2].round(5)) == {target}
    assert set(targets[drawn.observations[:, 0] < 2].round(5)) == {10}


def test_steps_are_drawn_uniformly_although_the_envs_hold_unlike_numbers():
    replay = new_replay(2)
    replay.add(Script(2).rollout("ts", "t.", "t.", "s."))
    drawn = transitions(replay, replay.draw(10_000, RNG(0)), 1)
    assert list(Counter(drawn.actions).values()) == pytest.approx([2000] * 5, rel=0.08)


def test_an_abandoned_episode_is_not_joined_to_the_next():
    script, replay = Script(), new_replay()
    replay.add(script.rollout(*"ss"))
    script.now[0] = 50
    drawn = transitions(replay, replay.add(script.rollout(*"s")), 1)
    assert (drawn.observations.item(), drawn.next_observations.item()) == (50, 51)
    drawn = transitions(replay, replay.draw(50, RNG(0)), 1, n_step=5)
    assert set(drawn.next_observations[drawn.actions < 50, 0]) == {3}


def test_an_episode_that_outgrows_the_ring_is_an_error_for_hindsight():
    replay = new_replay(capacity=4, whole_episodes=True)
    replay.add(Script().rollout(*"sssss"))
    with pytest.raises(RunError, match=r"algo\.replay\.size: hindsight needs whole episodes"):
        replay.has_steps()


@pytest.mark.parametrize("axis", [0, -1])
def test_stacks_come_back_whole_from_frames_that_are_stored_once(axis):
    with open_envs(entry_point="replay_toys:Film", kwargs={"axis": axis}) as envs:
        learner = make_learner(envs, "dqn", replay=ReplayConfig(size=80, stacked_frames=True))
        collector, replay = Collector(envs, 0), learner.replay
        for _ in range(6):
            rollout = collector.collect(learner.explorer, 7)
            drawn = transitions(replay, replay.add(rollout), 1)
            following = rollout.observations[1:].copy()
            for at, final in rollout.final_observations.items():
                following[at] = final
            assert (
                drawn.observations == np.concatenate(rollout.observations[:-1].swapaxes(0, 1))
            ).all()
            assert (drawn.next_observations == np.concatenate(following.swapaxes(0, 1))).all()
    assert replay.env_states()[0]["replay"].rows.nbytes < 40 * (36 * 36 + 32)


def test_channels_that_are_no_frames_are_noticed():
    with open_envs(entry_point="replay_toys:Film", kwargs={"shifts": False}) as envs:
        stacked = ReplayConfig(size=200, stacked_frames=True)
        learner = make_learner(envs, "dqn", replay=stacked, collect_steps=2)
        with pytest.raises(RunError, match=r"stacked_frames: .* Set it to false"):
            learner.collect(Collector(envs, 0), 0)


def test_steps_are_drawn_by_priority_and_new_ones_get_the_greatest():
    script, replay = Script(), new_replay(capacity=6)
    priorities = PrioritizedSampler(Sampler(replay, 1), ReplayConfig(priority=0.5), Alone())
    priorities.add(fresh := replay.add(script.rollout(*"sss")))
    priorities.update(fresh, lambda: np.array([100, -4, 1]))
    priorities.add(replay.add(script.rollout(*"t")))
    priorities.update(fresh, lambda: np.array([1, -4, 1]))
    priorities.add(replay.add(script.rollout(*"s")))  # This overwrites where step 1 began.
    at, weights = priorities.draw(23_000, RNG(0), progress=1)
    actions = transitions(replay, at, 1).actions
    assert Counter(actions) == pytest.approx({2: 2000, 3: 1000, 4: 10_000, 6: 10_000}, rel=0.08)
    assert weights[actions == 2] == pytest.approx(5 * weights[actions == 4][0], rel=1e-4)
    assert weights[actions == 2] == pytest.approx(23 / (4 * 2), rel=0.05)
