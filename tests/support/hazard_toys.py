"""Envs and encoders that look like others, and must not be taken for them."""

import gymnasium
import numpy as np
import torch
from gymnasium.spaces import Box, Dict, Discrete
from torch import nn

VECTOR = Box(-1, 1, (2,))
SPACES = {
    "vector": VECTOR,
    "depth_camera": Box(0, 255, (36, 36, 4), np.uint8),
    "camera": Box(0, 255, (36, 36, 3), np.uint8),
    "secrets": Dict(seen=VECTOR, _answer=VECTOR, arm=Dict(angle=VECTOR, _mass=VECTOR)),
    "only_secrets": Dict(_answer=VECTOR),
}


class Noise(gymnasium.Env):
    """Random observations for four steps. The class counts its envs and keeps their actions."""

    made, actions = 0, []

    def __init__(self, sees="vector", discrete=False):
        self.observation_space = SPACES[sees] if isinstance(sees, str) else Box(0, 1, tuple(sees))
        self.action_space = Discrete(9) if discrete else Box(-1, 1, (1,))
        Noise.made += 1

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        self.time = 0
        return self.observation_space.sample(), {}

    def step(self, action):
        Noise.actions.append(np.ravel(action)[0])
        self.time += 1
        return self.observation_space.sample(), 0.0, self.time == 4, False, {}


class Picky(Noise):
    def reset(self, *, seed=None, options=None):
        self.level = (options or {"level": 0})["level"]
        return super().reset(seed=seed)


class Old:
    """It has the old Gym's interface, and pays the level that it was reset with."""

    observation_space, action_space, level = VECTOR, VECTOR, 0

    def reset(self):
        return np.zeros(2, np.float32)

    def step(self, action):
        return np.zeros(2, np.float32), self.level, True, {}


class OldWithOptions(Old):
    def reset(self, seed=None, return_info=False, options=None):
        self.level = (options or {"level": 0})["level"]
        return super().reset()


class Bonus(gymnasium.Wrapper):
    def step(self, action):
        seen, reward, *rest = self.env.step(action)
        return seen, reward + 1, *rest


class HonestBonus(Bonus):
    def compute_reward(self, *goals_and_info):
        return self.env.get_wrapper_attr("compute_reward")(*goals_and_info) + 1


class Encoder(nn.Module):
    def __init__(self, space, kind):
        super().__init__()
        self.first, self.last = nn.Linear(2, 8), nn.Linear(8, 8)
        for weights in self.last.parameters():
            nn.init.zeros_(weights)
        self.middle = {
            "no_dropout": nn.Dropout(0),
            "frozen_batch_norm": nn.BatchNorm1d(8).eval(),
            "layer_norm": nn.LayerNorm(8),
            "rare_dropout": lambda values: nn.functional.dropout(values, 0.01),
            "noise": lambda values: values + 0.1 * torch.randn_like(values),
            "batch_norm": nn.BatchNorm1d(8),
            "centring": lambda values: values - values.mean(0),
            "two_modes": lambda values: values * (1 + self.training),
        }[kind]

    def forward(self, observations):
        features = self.first(observations)
        return features + self.last(self.middle(features))
