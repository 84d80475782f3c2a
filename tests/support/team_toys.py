"""Parallel PettingZoo envs whose answers are known."""

import numpy as np
from gymnasium.spaces import Box, Discrete
from pettingzoo import ParallelEnv


class Leaving(ParallelEnv):
    """Agent b leaves at step 2, c is there only in odd seeds, and all end at step 5.

    An agent observes the time and its own number, and is paid ten times its number plus the time.
    """

    possible_agents = ("a", "b", "c")

    def __init__(self, b_falls=True):
        self.b_falls = b_falls

    def observation_space(self, agent):
        return Box(0, 9, (2,))

    def action_space(self, agent):
        return Discrete(2)

    def reset(self, seed=None, options=None):
        self.agents, self.time = ["a", "b", "c"][: 2 + seed % 2], 0
        return self.observe(), {name: {} for name in self.agents}

    def step(self, actions):
        assert list(actions) == self.agents
        self.time += 1
        seen, acting = self.observe(), self.agents
        leaves = {name: self.time == (2 if name == "b" else 5) for name in acting}
        fell = {name: leaves[name] and name == "b" and self.b_falls for name in acting}
        cut = {name: leaves[name] and not fell[name] for name in acting}
        self.agents = [name for name in acting if not leaves[name]]
        rewards = {name: 10.0 * seen[name][1] + self.time for name in acting}
        return seen, rewards, fell, cut, {name: {} for name in acting}

    def observe(self):
        return {name: np.float32([self.time, "abc".index(name)]) for name in self.agents}


class Roles(ParallelEnv):
    """One step. The agents see the same, and each is paid for an action of its own.

    They differ in their spaces, and the env forbids `tall` its first action.
    """

    possible_agents = ("short", "tall")
    state_space = Box(0, 1, (1,))

    def __init__(self, continuous=False):
        self.continuous = continuous

    def observation_space(self, agent):
        return Box(0, 1, (1 if agent == "short" else 2,))

    def action_space(self, agent):
        if self.continuous:
            return Box(0, 1, (1,)) if agent == "short" else Box(4, 8, (2,))
        return Discrete(2) if agent == "short" else Discrete(4, start=1)

    def reset(self, seed=None, options=None):
        self.agents, self.bonus = list(self.possible_agents), seed % 2
        infos = {"short": {}, "tall": {"action_mask": np.int8([0, 1, 1, 1])}}
        return self.observe(), infos

    def step(self, actions):
        for name, action in actions.items():
            assert self.action_space(name).contains(action)
        assert self.continuous or actions["tall"] != 1
        best = {"short": 0, "tall": 3}
        rewards = {k: float(np.all(v == best[k])) + 5 * self.bonus for k, v in actions.items()}
        ended, self.agents = dict.fromkeys(actions, True), []
        return self.observe(), rewards, ended, dict.fromkeys(actions, False), {}

    def state(self):
        return np.float32([self.bonus])

    def observe(self):
        return {name: np.zeros(self.observation_space(name).shape) for name in self.possible_agents}
