"""Envs for the off-policy learners, in which every stored step can be told from every other."""

import shutil

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete

import drillbook

# Four iterations that learn from the first on, in a fraction of a second.
TINY = [
    *("use_recipes=false", "steps=256", "num_envs=4", "wandb.mode=disabled", "launcher.threads=1"),
    *("algo.collect_steps=64", "algo.update_ratio=0.125", "algo.warmup_steps=64"),
    *("algo.batch_size=16", "algo.network.hidden=[16,16]", "algo.replay.size=160"),
]


def train(folder, *overrides):
    return drillbook.train([*TINY, *overrides, f"hydra.run.dir={folder}"]).run_dir


class DeleteChunks(drillbook.Callback):
    def on_iteration(self, run):
        if run.steps == 192:
            shutil.rmtree(run.run_dir / "checkpoints/chunks")


class Walk(gymnasium.Env):
    """Observes its episode's name and its step, and achieves that pair as a goal.

    Overshooting a goal costs other than falling short, and the cost depends on `info`.
    """

    observation_space = Dict(
        {key: Box(0, 1e6, (2,)) for key in ("observation", "achieved_goal", "desired_goal")}
    )
    action_space = Discrete(2)

    def __init__(self, length=5, falls=False):
        self.length, self.falls = length, falls

    def reset(self, *, seed=None, options=None):
        self.name, self.count = seed % 10**6, 0
        return self.observe(), {}

    def step(self, action):
        self.count += 1
        seen, info = self.observe(), {"price": np.array([self.count + 10, 0])}
        reward = self.compute_reward(seen["achieved_goal"], seen["desired_goal"], info)
        over = self.count == self.length
        ends = over and (self.falls or self.count == 100)
        return seen, float(reward), ends, over and not ends, info

    def compute_reward(self, achieved, desired, info):
        short = desired[..., 1] - achieved[..., 1]
        return -np.where(short > 0, short, -2 * short) * info["price"][..., 0]

    def observe(self):
        here = np.float32([self.name, self.count])
        goal = np.float32([self.name, 100])
        return {"observation": here, "achieved_goal": here, "desired_goal": goal}


class EndingWalk(Walk):
    def compute_terminated(self, achieved, desired, info):
        return (achieved == desired).all(axis=-1)


class UnbatchedEndingWalk(Walk):
    """Like Gymnasium-Robotics' mazes, it takes a whole batch for one goal."""

    def compute_terminated(self, achieved, desired, info):
        return bool(np.linalg.norm(achieved - desired) == 0)


class UnbatchedRewardWalk(Walk):
    def compute_reward(self, achieved, desired, info):
        return -np.linalg.norm(achieved - desired)


class Film(gymnasium.Env):
    """A stack of random frames, which begins with black ones."""

    action_space = Discrete(2)

    def __init__(self, axis=-1, shifts=True):
        self.axis, self.shifts = axis, shifts
        self.observation_space = Box(0, 255, (36, 36, 4) if axis else (4, 36, 36), np.uint8)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.frames, self.left = [np.zeros((36, 36), np.uint8)] * 4, self.np_random.integers(1, 9)
        return self.observe(), {}

    def step(self, action):
        self.left -= 1
        return self.observe(), 1.0, self.left == 0, False, {}

    def observe(self):
        frame = self.np_random.integers(256, size=(36, 36), dtype=np.uint8)
        self.frames = [*self.frames[1:], frame] if self.shifts else [frame] * 4
        return np.stack(self.frames, self.axis)


class Detour(gymnasium.Env):
    """From state 0, action 0 pays 1 and ends. Action 1 leads to state 1, where it pays 4."""

    observation_space = Discrete(2)
    action_space = Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.state = 0
        return 0, {}

    def step(self, action):
        if self.state == 0 and action == 1:
            self.state = 1
            return 1, 0.0, False, False, {}
        return self.state, float([[1], [0, 4]][self.state][action]), True, False, {}


class Target(gymnasium.Env):
    """One step, which costs the distance from the task's best action."""

    observation_space, action_space = Discrete(1), Box(-1, 1, (1,))

    def __init__(self):
        self.tasks = set()

    def reset(self, *, seed=None, options=None):
        self.best = options["task"]["best"]
        self.tasks.add(self.best)
        return 0, {}

    def step(self, action):
        return 0, -abs(float(action[0]) - self.best), True, False, {}


def opaque_walks(num_envs):
    return gymnasium.vector.VectorWrapper(gymnasium.vector.SyncVectorEnv([Walk] * num_envs))
