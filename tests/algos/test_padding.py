"""What stands in a row of padding changes neither the weights nor the metrics."""

import pytest
import torch
from stepping import learner_with, open_envs

from drillbook.algos.data.collector import Collector

MEMORY = {"network": {"memory": "gru", "memory_size": 4, "hidden": [8]}, "sequence_length": 8}
CONFIGS = {
    "ppo": ("ppo", MEMORY),
    "a2c": ("a2c", MEMORY),
    "trpo": ("trpo", MEMORY | {"fisher_stride": 1}),
    "trpo_reuse": ("trpo", {"reuse": {"gradients": 2}, "fisher_stride": 1}),
    "acktr": ("acktr", {}),
}


def learn(name, config, filler):
    sizes = {"batch_size": 128, "minibatch_size": None, "epochs": 2, "entropy_coef": 0.1}
    with open_envs(id="CartPole-v1", batched=True) as envs:
        learner, collector = learner_with(envs, name, **config, **sizes), Collector(envs, 0)
        collect = learner.collect

        def collect_and_fill(collector):
            rollout = collect(collector)
            assert not rollout.valid.all()
            rollout.observations[:-1][~rollout.valid] = filler
            rollout.actions[~rollout.valid] = filler > 0
            return rollout

        learner.collect = collect_and_fill
        metrics = [learner.iterate(collector, 0.0) for _ in range(3)][-1]
    return metrics, torch.cat([each.detach().flatten() for each in learner.policy.parameters()])


@pytest.mark.parametrize(("name", "config"), CONFIGS.values(), ids=CONFIGS)
def test_padding_teaches_nothing(name, config):
    (metrics, weights), (other_metrics, others) = (learn(name, config, each) for each in (0, 3))
    assert metrics == pytest.approx(other_metrics, rel=1e-6)
    torch.testing.assert_close(weights, others, rtol=0, atol=1e-7)
