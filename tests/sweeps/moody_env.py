"""A CartPole whose behaviour the tests steer through files in the working directory."""

import time
from pathlib import Path

from gymnasium.envs.classic_control import CartPoleEnv


class Moody(CartPoleEnv):
    def __init__(self, fault=None):
        super().__init__()
        self.fault = fault

    def step(self, action):
        if self.fault:
            raise RuntimeError(f"the {self.fault} broke")
        while Path("hold").exists():
            Path("holding").touch()
            time.sleep(0.02)
        return super().step(action)
