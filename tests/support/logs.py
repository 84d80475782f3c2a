"""Small logs with known answers, and tiny runs on them."""

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete

import drillbook

QUIET = ["wandb.mode=disabled", "launcher.threads=1", "use_recipes=false"]
TINY = ["algo.batch_size=16", "algo.network.hidden=[8]", "algo.iteration_updates=4", "steps=12"]


def run(folder, *overrides):
    return drillbook.train([*QUIET, *overrides, f"hydra.run.dir={folder}"]).run_dir


class Line(gymnasium.Env):
    """Five steps on a line, which cost the distance from 500. An action is a move of up to 200."""

    observation_space = Box(-np.inf, np.inf, (1,))
    action_space = Box(-200, 200, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.time = self.np_random.uniform(300, 700, 1).astype("f"), 0
        return self.place, {}

    def step(self, action):
        self.place, self.time = self.place + self.move(action), self.time + 1
        return self.place, -abs(float(self.place[0]) - 500), False, self.time == 5, {}

    def move(self, action):
        assert action in self.action_space
        return action


class Steps(Line):
    action_space = Discrete(3, start=-1)

    def move(self, action):
        return np.float32(100 * action)


def homewards(observation, gain=1.0):
    return gain * (500 - observation[0])


def save_random_log(path, env=Line, episodes=40, scale=1.0):
    """Of uniform actions, times `scale`."""
    env, seen, done, paid = env(), [], [], []
    env.action_space.seed(0)
    for seed in range(episodes):
        seen.append(env.reset(seed=seed)[0])
        for _ in range(5):
            done.append(
                env.action_space.sample() * scale if scale != 1 else env.action_space.sample()
            )
            observation, reward, *_ = env.step(done[-1])
            seen.append(observation)
            paid.append(reward)
    np.savez(path, observations=seen, actions=done, rewards=paid, lengths=[5] * episodes)
