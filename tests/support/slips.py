"""Methods with the mistakes that people make."""

import torch
from torch import nn

import drillbook
from drillbook.algos import DQN, PPO, PPOConfig


class Broadcasting(PPO):
    def loss(self, outputs, batch, settings):
        return {"loss": (outputs["values"][:, None] - batch["returns"]).square()}


class Orphan(PPO):
    def __init__(self, config, context):
        self.beta = 1.0


class PlainConfig(PPOConfig):
    clip: float = 0.1


class Undecorated(PPO):
    Config = PlainConfig


class ColumnTargets(DQN):
    def targets(self, batch):
        return super().targets(batch)[:, None]


class Unreduced(DQN):
    def critic_loss(self, outputs, batch, settings):
        return {"loss": (outputs["values"][0] - outputs["targets"]).square()}


class Misplaced(DQN):
    def loss(self, outputs, batch, settings):
        return {"loss": outputs["values"].mean()}


class Misspelt(drillbook.Component):
    def reward(self, transitions):
        return transitions["rewards"] + 1


class Helped(Misspelt):
    def rewards(self, transitions):
        return self.reward(transitions)


class Homonyms(drillbook.Component):
    def update(self, transitions, progress):
        return {"loss": torch.tensor(77.0, requires_grad=True), "entropy": 78, "own": 79}


class ListEncoder(nn.Module):
    def __init__(self, space):
        super().__init__()
        self.layers = [nn.Linear(space.shape[0], 8)]

    def forward(self, observations):
        return self.layers[0](observations)
