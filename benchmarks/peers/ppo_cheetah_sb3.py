"""Stable-Baselines3's PPO on HalfCheetah: 1 × 2,048 steps, its default 64-64 tanh towers."""

from functools import partial

from sb3_timing import FUSED_ADAM, time_sb3
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

time_sb3(
    partial(
        PPO,
        "MlpPolicy",
        VecNormalize(make_vec_env("HalfCheetah-v5", 1)),
        n_steps=2048,
        n_epochs=10,
        batch_size=64,
        policy_kwargs=FUSED_ADAM,
        seed=0,
        device="cpu",
    )
)
