"""Small envs whose answers are known, and some that misbehave on request."""

import os
import random
import signal
import time
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete


class Counting(gymnasium.Env):
    """Observes the steps taken so far, and pays 1 for each of `length` steps."""

    observation_space = Box(0, np.inf, (1,))
    action_space = Discrete(2)

    def __init__(self, length=3, truncates=False):
        self.length, self.truncates = length, truncates

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.count = (options or {}).get("count", 0)
        return np.array([self.count], np.float32), {}

    def step(self, action):
        self.count += 1
        over = self.count >= self.length
        observation = np.array([self.count], np.float32)
        return observation, 1.0, over and not self.truncates, over and self.truncates, {}


class Wander(gymnasium.Env):
    """A random walk in episodes of random length. It pays for stepping towards the middle."""

    observation_space = Box(-np.inf, np.inf, (2,))
    action_space = Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position, self.left = self.draw(), int(self.np_random.integers(5, 40))
        return self.observe(), {}

    def step(self, action):
        self.position += (0.3 if action else -0.3) + 0.1 * self.draw()
        self.left -= 1
        return self.observe(), -abs(self.position), self.left == 0, False, {}

    def observe(self):
        return np.array([self.position, self.left], np.float32)

    def draw(self):
        return self.np_random.normal()


class GlobalWander(Wander):
    def draw(self):
        return np.random.normal() + random.random()


class Unrepeatable(Wander):
    def draw(self):
        return os.urandom(1)[0] / 255


class Faulty(Wander):
    """Misbehaves once, at its `at`th step, in whichever env first removes the file `trigger`."""

    def __init__(self, fault, trigger="armed", at=40, rank=None):
        self.fault, self.trigger, self.at = fault, Path(trigger), at
        self.steps = 0
        self.is_chosen = rank is None or str(rank) == os.environ.get(
            "PMIX_RANK", os.environ.get("PMI_RANK")
        )

    def step(self, action):
        observation, reward, *rest = super().step(action)
        self.steps += 1
        if self.fault == "raise_everywhere" and self.steps == self.at:
            raise ZeroDivisionError("the simulator broke")
        if self.steps != self.at or not self.is_chosen or not self.claim():
            return observation, reward, *rest
        match self.fault:
            case "raise":
                raise ZeroDivisionError("the simulator broke")
            case "hang":
                time.sleep(1000)
            case "hang_natively":
                sum(range(10**15))
            case "nan_observation":
                observation[1] = np.nan
            case "inf_reward":
                reward = np.inf
            case "huge_reward":
                reward = 1e30
            case _:
                os.kill(os.getpid(), signal.Signals[self.fault])
        return observation, reward, *rest

    def claim(self):
        try:
            self.trigger.unlink()
        except FileNotFoundError:
            return False
        return True


class Slow(Wander):
    """Dawdles for as long as the file `slow` exists, which leaves time to send a signal."""

    def __init__(self, seconds=0.01):
        self.seconds = seconds

    def step(self, action):
        if Path("slow").exists():
            Path("stepping").touch()
            time.sleep(self.seconds)
        return super().step(action)


class Still(Counting):
    def step(self, action):
        return np.zeros(1, np.float32), 0.0, False, False, {}


class Aim(gymnasium.Env):
    """One step, which pays most for the action (9, -0.1), in bounds that differ by dimension."""

    observation_space = Discrete(1)
    action_space = Box(np.float32([0, -0.2]), np.float32([10, 0.2]))

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        assert self.action_space.contains(action)
        return 0, -float(np.square((action - [9, -0.1]) / [10, 0.4]).sum()), True, False, {}


class BrightSide(gymnasium.Env):
    """One step, which pays 1 for naming the half of the image that is brighter."""

    action_space = Discrete(2, start=5)

    def __init__(self, shape=(36, 36, 3)):
        self.observation_space = Box(0, 255, shape, np.uint8)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.side = int(self.np_random.integers(2))
        self.image = self.np_random.integers(100, size=self.observation_space.shape, dtype=np.uint8)
        self.image[:, 18 * self.side : 18 * self.side + 18] += 100
        return self.image, {}

    def step(self, action):
        return self.image, float(action - 5 == self.side), True, False, {}


class Reporting(Counting):
    """Writes down what its process looks like."""

    def reset(self, *, seed=None, options=None):
        Path(f"environment-{os.getpid()}").write_text("\n".join(os.environ))
        return super().reset(seed=seed)


class OldStyle:
    """The interface of Gym 0.21, without Gym."""

    observation_space = Box(0, 1, (1,))
    action_space = Discrete(2)

    def seed(self, seed):
        self.rng = np.random.RandomState(seed)

    def reset(self):
        self.steps = 0
        return self.rng.rand(1)

    def step(self, action):
        self.steps += 1
        return self.rng.rand(1), 1.0, self.steps == 5, {"TimeLimit.truncated": action == 1}


class Stalling(Counting):
    """Hangs when it is given the action 1."""

    def step(self, action):
        time.sleep(1000 * action)
        return super().step(action)


def stallings(num_envs):
    return gymnasium.vector.SyncVectorEnv([Stalling] * num_envs)


def wanders(num_envs, mode="NextStep"):
    return gymnasium.vector.SyncVectorEnv([Wander] * num_envs, autoreset_mode=mode)


def opaque_wanders(num_envs, mode="NextStep"):
    """A vector env of which nothing is known but its autoreset mode."""
    return gymnasium.vector.VectorWrapper(wanders(num_envs, mode))


gymnasium.register("Counting-v0", Counting, max_episode_steps=7)


class Keeping(Counting):
    """Pays more in each episode, by a list that it changes in place."""

    def __init__(self):
        super().__init__(length=5)
        self.played = []

    def step(self, action):
        self.played.append(action)
        observation, _, *flags, _ = super().step(action)
        return observation, len(self.played), *flags, {"is_success": {"task": True}}

    def state_dict(self):
        return {"played": self.played}

    def load_state_dict(self, state):
        self.played = state["played"]
