"""Envs and callbacks for the tests of evaluation, videos and callbacks."""

import ctypes
import os
import random
import signal

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete

import drillbook


class Counting(gymnasium.Env):
    """Pays `reward` on each of `length` steps, and succeeds when its seed is even."""

    observation_space = Box(-np.inf, np.inf, (1,))
    action_space = Discrete(2)

    def __init__(self, length=5, reward=1.0):
        self.length, self.reward = length, reward

    def reset(self, *, seed=None, options=None):
        self.count, self.is_even = 0, seed % 2 == 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.count += 1
        info = {"is_success": self.is_even, "count": self.count}
        return (
            np.full(1, self.count, np.float32),
            self.reward,
            self.count == self.length,
            False,
            info,
        )


class EndlessIfOdd(Counting):
    def step(self, action):
        observation, reward, ended, _, info = super().step(action)
        return observation, reward, ended and self.is_even, False, info


class GloballyRandom(Counting):
    """Draws from every global generator."""

    def __init__(self):
        super().__init__(length=7)

    def step(self, action):
        import torch  # Not at the top, where every env worker would wait for it.

        observation, _, *rest = super().step(action)
        return observation, np.random.random() + random.random() + torch.rand(()).item(), *rest


class RandomlyBuilt(Counting):
    def __init__(self, render_mode=None):
        super().__init__(reward=np.random.random())

    def render(self):
        return np.zeros((16, 16, 3), np.uint8)


class OneOfAKind(Counting):
    exists = False

    def __init__(self):
        assert not OneOfAKind.exists, "the simulator is already running"
        OneOfAKind.exists = True
        super().__init__()

    def close(self):
        OneOfAKind.exists = False


class Scripted(Counting):
    """One-step episodes, whose returns are the given ones in turn."""

    def __init__(self, returns=(0,)):
        super().__init__(length=1)
        self.returns = iter(returns)

    def step(self, action):
        self.reward = next(self.returns, 0)
        return super().step(action)


class Chatty(Counting):
    def reset(self, *, seed=None, options=None):
        print("from Python")
        ctypes.CDLL(None).puts(b"from C")
        return super().reset(seed=seed)


class Drawing(Counting):
    """Its picture has odd sides, and is white after action 1 and black after action 0."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012

    def __init__(self, length=5, render_mode=None, fault=None, diary=None):
        super().__init__(length)
        self.fault, self.diary = fault, None if render_mode else diary

    def step(self, action):
        self.action = action
        if self.diary:
            with open(self.diary, "a") as file:  # noqa: PTH123
                file.write(str(action))
        observation, _, *rest = super().step(action)
        return observation, np.random.random(), *rest

    def render(self):
        if self.fault == "crash" and self.count == 3:
            os.kill(os.getpid(), signal.SIGKILL)
        return None if self.fault == "blank" else np.full((15, 21, 3), 255 * self.action, np.uint8)


class OneLife(gymnasium.Wrapper):
    """Makes an Atari game's first lost life its end."""

    def step(self, action):
        results = self.env.step(action)
        self.unwrapped.game_goes_on = False
        return results


class Counter(drillbook.Callback):
    def __init__(self, name="calls", finish_at=None):
        self.name, self.finish_at, self.calls = name, finish_at, np.zeros(1, int)

    def on_iteration(self, run):
        self.calls += 1
        run.metrics[self.name] = self.calls[0]
        if self.calls[0] == self.finish_at:
            run.finish("it has counted enough")

    def on_finish(self, run):
        run.metrics["saw_final_evaluation"] = "eval/return" in run.metrics

    def state_dict(self):
        return {"calls": self.calls}

    def load_state_dict(self, state):
        self.calls = state["calls"]


def own_env(name, **kwargs):
    """The overrides that choose one of these envs."""
    arguments = [f"env.kwargs.{key}={value}" for key, value in kwargs.items()]
    return ["env=gym", f"env.entry_point=watched_envs:{name}", *arguments]
