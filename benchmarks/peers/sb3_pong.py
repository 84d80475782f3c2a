"""Pong with Stable-Baselines3's own Atari preprocessing."""

from stable_baselines3.common.env_util import make_atari_env
from stable_baselines3.common.vec_env import SubprocVecEnv, VecFrameStack


def make_pong(n_envs):
    envs = make_atari_env(
        "ale_py:PongNoFrameskip-v4",
        n_envs,
        seed=0,
        vec_env_cls=SubprocVecEnv,
        # Forked workers need not import torch again.
        vec_env_kwargs={"start_method": "fork"},
    )
    return VecFrameStack(envs, 4)
