"""Stable-Baselines3's PPO on Pong: 8 × 128 steps, its default shared 32-64-64-512 CNN."""

from functools import partial

from sb3_pong import make_pong
from sb3_timing import FUSED_ADAM, time_sb3
from stable_baselines3 import PPO

time_sb3(
    partial(
        PPO,
        "CnnPolicy",
        make_pong(8),
        n_steps=128,
        n_epochs=4,
        batch_size=256,
        learning_rate=2.5e-4,
        ent_coef=0.01,
        policy_kwargs=FUSED_ADAM,
        seed=0,
        device="cpu",
    )
)
