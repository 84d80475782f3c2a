"""A whole network of your own, for vector observations. From this folder:

drillbook train algo.network.actor=residual:Residual algo.network.critic=residual:Residual
"""

import torch
from gymnasium.spaces import flatdim
from torch import nn


class Residual(nn.Module):
    """An actor, a value function or DQN's Q-function, of pre-norm residual blocks."""

    def __init__(self, observation_space, action_space, outputs, width=64, blocks=2):
        super().__init__()
        self.first = nn.Linear(self.input_size(observation_space, action_space), width)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.LayerNorm(width), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width)
            )
            for _ in range(blocks)
        )
        self.last = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, outputs))

    def input_size(self, observation_space, action_space):
        return flatdim(observation_space)

    def forward(self, observations):
        features = self.first(observations.flatten(1))
        for block in self.blocks:
            features = features + block(features)
        return self.last(features)


class QFunction(Residual):
    """The critic of DDPG, TD3 and SAC, which also takes the action."""

    def input_size(self, observation_space, action_space):
        return flatdim(observation_space) + flatdim(action_space)

    def forward(self, observations, actions):
        return super().forward(torch.cat([observations.flatten(1), actions], 1))
