"""Envs for the tests of the objective, and of the causes that a run names."""

import time
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete
from running import wait_until

import drillbook


class Risky(gymnasium.Env):
    """One-step episodes, with the given returns and costs in turn. A cost above 4 is a crash."""

    observation_space = Box(-np.inf, np.inf, (1,))
    action_space = Discrete(2)

    def __init__(self, returns=(0,), costs=(0,)):
        self.returns, self.costs, self.played = returns, costs, 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.np_random.random(1, np.float32), {}

    def step(self, action):
        reward, cost = (each[self.played % len(each)] for each in (self.returns, self.costs))
        self.played += 1
        return np.zeros(1, np.float32), reward, True, False, {"cost": cost, "crashed": cost > 4}


class Signal(gymnasium.Env):
    """Pays for the action that matches a coin which it shows, unless it has a fault."""

    observation_space = Box(0, 1, (1,))
    action_space = Discrete(2)

    def __init__(self, fault=None, length=4):
        self.fault, self.length = fault, length

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.count = 0
        return self._toss(), {}

    def step(self, action):
        self.count += 1
        reward = {"flat": 0, "bandit": action}.get(self.fault, action == self.coin)
        has_ended = self.count == self.length and self.fault != "endless"
        return self._toss(), float(reward), has_ended, False, {}

    def _toss(self):
        self.coin = self.np_random.integers(2)
        return np.full(1, 0 if self.fault in ("blind", "bandit") else self.coin, np.float32)


class Lottery(Signal):
    """Its return follows from the episode's seed, and from a number that is drawn as it is made."""

    def __init__(self):
        super().__init__(length=1)
        self.bonus = np.random.random()

    def step(self, action):
        return self._toss(), self.bonus + self.np_random.random(), True, False, {}


class Dial(Signal):
    """Each episode pays `pay` and costs as much. With a pay below 0 it waits to be pruned."""

    def __init__(self, pay=0):
        super().__init__(length=1)
        self.pay, self.steps = pay, 0

    def step(self, action):
        self.steps += 1
        if self.pay < 0 and self.steps == 120:
            wait_until(lambda: list(Path().glob("search/*/.pruned")))
            time.sleep(0.1)  # Until the run's next look.
        return (
            self._toss(),
            self.pay + self.np_random.random() / 10,
            True,
            False,
            {"cost": self.pay},
        )


class Parabola(drillbook.Callback):
    """Logs a metric that is lowest at step 192."""

    def on_iteration(self, run):
        run.metrics["mine/error"] = (run.steps / 64 - 3) ** 2


def judged_env(name, **kwargs):
    arguments = [f"env.kwargs.{key}={value}" for key, value in kwargs.items()]
    return ["env=gym", f"env.entry_point=judged_envs:{name}", *arguments]
