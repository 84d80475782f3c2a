"""What the docs call `lab`."""

from gymnasium.envs.classic_control import CartPoleEnv


class Rig(CartPoleEnv):
    pass
