"""Workers that go at their own pace give what stepping all envs together gives."""

import numpy as np
import pytest
from stepping import learner_with, open_envs

from drillbook.algos.data import collector as collecting
from drillbook.algos.data.collector import Collector
from drillbook.contracts import RunError

UNEVEN = {"entry_point": "uneven_env:Uneven", "indices": range(3, 8)}


def gathered(workers):
    """Rollouts of a recurrent policy, with one in the middle whose envs must step together."""
    with open_envs(workers=workers, **UNEVEN) as envs:
        policy = learner_with(envs, "ppo", network={"memory": "gru"}).policy
        collector, found = Collector(envs, 0), []
        for length, finishing_steps in [(40, 0), (2, 3), (1, 0), (290, 0)]:
            rollout = collector.collect(policy, length, finishing_steps)
            found.append({k: v.copy() for k, v in vars(rollout).items()})
            found.append(list(rollout.final_observations))
        episodes = sorted(collector.take_statistics().episodes, key=lambda each: each[:2])
        return found, episodes, collector.env_states()


def test_rollouts_episodes_and_saved_states_are_those_of_one_process(monkeypatch):
    fill, lengths = collecting.fill_at_own_pace, []

    def noting(rollout, *others):
        lengths.append(len(rollout.rewards))
        return fill(rollout, *others)

    monkeypatch.setattr(collecting, "fill_at_own_pace", noting)
    paced = gathered(workers=3)
    assert lengths == [40, 1, 290]
    np.testing.assert_equal(paced, gathered(workers=0))
    assert max(len(each["episode"]["actions"]) for each in paced[2].values()) > 256


@pytest.mark.parametrize(
    ("mishap", "message"),
    [
        ("nan", r"env 6 .* non-finite reward, nan, in step\(\) at step 3 of its episode"),
        ("hang", "env 6 hung"),
    ],
)
def test_a_fault_names_its_env_while_the_others_go_on(mishap, message):
    config = {"per_env": {"mishap": [None] * 6 + [mishap, None]}, "step_timeout": 0.5}
    with open_envs(workers=2, **UNEVEN, **config) as envs, pytest.raises(RunError, match=message):
        Collector(envs, 0).collect(learner_with(envs, "ppo").policy, 50)
