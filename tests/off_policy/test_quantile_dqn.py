"""A subclass of DQN with several outputs for each action."""

import numpy as np
import pytest
import torch
from stepping import iterate, learner_with, open_envs

from drillbook.algos import DQN


class QuantileDQN(DQN):
    @classmethod
    def critic_outputs(cls, config):
        return 3

    def targets(self, batch):
        quantiles = self.target.values(self.policy.input(batch["next_observations"]))
        greedy = quantiles[torch.arange(len(quantiles)), quantiles.mean(2).argmax(1)]
        return batch["rewards"][:, None] + batch["discounts"][:, None] * greedy

    def critic_loss(self, outputs, batch, settings):
        errors = outputs["targets"][:, None] - outputs["values"][0, :, :, None]
        levels = (torch.arange(3)[:, None] + 0.5) / 3
        return {"loss": (errors * torch.where(errors < 0, levels - 1, levels)).mean()}


@pytest.mark.parametrize("dueling", [False, True])
def test_it_learns_each_action_s_outputs_and_acts_on_their_mean(dueling):
    config = {"dueling": dueling, "warmup_steps": 0, "network": {"hidden": [16, 16]}}
    with open_envs(id="CartPole-v1") as envs:
        learner = learner_with(envs, f"{__name__}:QuantileDQN", **config)
        assert iterate(learner, envs)["critic_loss"] > 0
    policy, seen = learner.policy, 10 * torch.randn(64, 4, generator=torch.manual_seed(0))
    with torch.no_grad():
        for weights in policy.parameters():
            weights.normal_()
        features = policy.input(seen)
        values = policy.values(features)
        greedy = values.mean(2).argmax(1)
        assert values.shape == (64, 2, 3)
        assert 0 < greedy.sum() < 64
        assert policy(seen).equal(greedy)
        np.testing.assert_array_equal(policy.own_actor(64)(seen.numpy(), None), greedy)
        assert learner.q_values(features, greedy)[0].equal(values[torch.arange(64), greedy])
