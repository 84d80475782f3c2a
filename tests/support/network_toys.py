"""An env with every kind of part, and networks as a user would write them for it."""

import gymnasium
import numpy as np
import torch
from gymnasium.spaces import Box, Dict, Discrete
from torch import nn


class Cockpit(gymnasium.Env):
    """Random observations for five steps. It pays for the action that the gear calls for."""

    def __init__(self, discrete=False, camera=True):
        parts = {"gear": Discrete(3, start=1), "speed": Box(-1, 1, (2,), np.float64)}
        parts |= {"camera": Box(0, 255, (36, 36, 1), np.uint8)} if camera else {}
        self.observation_space = Dict(parts | {"_truth": Box(-1, 1, (1,))})
        self.action_space = Discrete(2) if discrete else Box(-1, 1, (2,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self.observe(), {}

    def step(self, action):
        reward = float(np.ravel(action)[0]) * (1 if self.gear == 2 else -1)
        self.time += 1
        return self.observe(), reward, self.time == 5, False, {}

    def observe(self):
        self.observation_space.seed(int(self.np_random.integers(2**31)))
        seen = self.observation_space.sample()
        self.gear = seen["gear"]
        return seen


class Encoder(nn.Module):
    """It has a frozen layer, as a pretrained one would, and one that it never uses."""

    def __init__(self, observation_space, width=6):
        super().__init__()
        self.frozen = nn.Linear(5, 5).requires_grad_(False)
        self.trained, self.unused = nn.Linear(5, width), nn.Linear(1, 1)

    def forward(self, observations):
        assert "_truth" not in observations
        joined = torch.cat([observations["gear"], observations["speed"]], 1)
        return self.trained(self.frozen(joined)).tanh()


class Whole(nn.Module):
    def __init__(self, observation_space, action_space, outputs, width=6, actions=0):
        super().__init__()
        self.encoder = Encoder(observation_space, width)
        self.last = nn.Sequential(
            nn.LayerNorm(width + actions), nn.Linear(width + actions, outputs)
        )

    def forward(self, observations, *actions):
        return self.last(torch.cat([self.encoder(observations), *actions], 1))


class OneOutput(Whole):
    def __init__(self, observation_space, action_space, outputs):
        super().__init__(observation_space, action_space, 1)


class Dropping(Whole):
    def forward(self, *given):
        return nn.functional.dropout(super().forward(*given))
