"""Stable-Baselines3's PPO on CartPole: 8 × 128 steps, its default 64-64 tanh towers."""

from functools import partial

from sb3_timing import FUSED_ADAM, time_sb3
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

time_sb3(
    partial(
        PPO,
        "MlpPolicy",
        make_vec_env("CartPole-v1", 8),
        n_steps=128,
        n_epochs=4,
        batch_size=256,
        policy_kwargs=FUSED_ADAM,
        seed=0,
        device="cpu",
    )
)
