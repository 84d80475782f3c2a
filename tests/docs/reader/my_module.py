"""What the docs call `my_module`."""

import gymnasium
import numpy as np
from gymnasium.envs.classic_control import CartPoleEnv
from gymnasium.spaces import Box, Dict
from team_toys import Leaving

import drillbook


class Maze(CartPoleEnv):
    def __init__(self, size=5):
        super().__init__()


class Remote(CartPoleEnv):
    def __init__(self, port, host):
        super().__init__()


class Mazes(gymnasium.vector.SyncVectorEnv):
    def __init__(self, num_envs):
        super().__init__([Maze] * num_envs)


class Point(gymnasium.Env):
    """A goal env that lacks the two methods which the docs show."""

    observation_space = Dict(
        {key: Box(-1, 1, (2,)) for key in ("observation", "achieved_goal", "desired_goal")}
    )
    action_space = Box(-1, 1, (2,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position, self.goal = self.np_random.uniform(-1, 1, (2, 2))
        return self.observe(), {}

    def step(self, action):
        self.position = action
        return self.observe(), self.compute_reward(action, self.goal, {}), False, True, {}

    def compute_reward(self, achieved, desired, info):
        return -np.linalg.norm(achieved - desired, axis=-1)

    def observe(self):
        here, goal = np.float32(self.position), np.float32(self.goal)
        return {"observation": here, "achieved_goal": here, "desired_goal": goal}


class Game(Leaving):
    pass


class MyWrapper(gymnasium.Wrapper):
    pass


class Plain(drillbook.Callback):
    pass


class Rare(drillbook.Callback):
    pass


if "Maze-v0" not in gymnasium.registry:
    gymnasium.register("Maze-v0", "my_module:Maze")
