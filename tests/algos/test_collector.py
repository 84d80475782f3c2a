import numpy as np
import pytest
from stepping import make_learner, open_envs, roll_out

from drillbook.algos.data.collector import Collector
from drillbook.contracts import EpisodeStart


@pytest.mark.parametrize("workers", [0, 2])
def test_no_transition_joins_two_episodes(workers):
    with open_envs(entry_point="toys:Counting", workers=workers) as envs:
        collector = Collector(envs, 0)
        rollout = collector.collect(make_learner(envs).policy, 7)
    assert rollout.observations[:, 1, 0].tolist() == [0, 1, 2, 0, 1, 2, 0, 1]
    assert np.flatnonzero(rollout.terminated[:, 1]).tolist() == [2, 5]
    finals = {at: each.item() for at, each in rollout.final_observations.items()}
    assert finals == {(2, 0): 3, (2, 1): 3, (5, 0): 3, (5, 1): 3}
    tally = collector.take_statistics()
    assert tally.steps == 14
    assert [(each.score, each.length) for _, _, each in tally.episodes] == [(3, 3)] * 4


def test_an_env_acts_alike_wherever_it_runs_and_however_rollouts_are_cut():
    with open_envs(range(4), id="Pendulum-v1") as envs:
        together = roll_out(envs, 1100)
    with open_envs(range(2, 3), id="Pendulum-v1") as envs:
        collector, policy = Collector(envs, 0), make_learner(envs).policy
        alone = np.concatenate([collector.collect(policy, 275).actions.copy() for _ in range(4)])
    np.testing.assert_allclose(alone[:, 0], together.actions[:, 2], atol=1e-3)
    assert not np.allclose(together.actions[:, 1], together.actions[:, 2], atol=0.5)


def test_the_episode_start_hook_sets_options_which_are_stored_with_the_episode():
    with open_envs(entry_point="toys:Counting", kwargs={"length": 9}) as envs:
        collector = Collector(envs, 0)
        collector.on_episode_start = lambda i, start: EpisodeStart(start.seed, {"count": 4 + i})
        rollout = collector.collect(make_learner(envs).policy, 2)
        states = collector.env_states()
    assert rollout.observations[0, :, 0].tolist() == [4, 5]
    with open_envs(entry_point="toys:Counting", kwargs={"length": 9}) as envs:
        assert Collector(envs, 0).load_env_states(states) == []
        assert envs.latest.observation[:, 0].tolist() == [6, 7]
