"""SBX's PPO on CartPole: 8 × 128 steps, its default 64-64 tanh towers."""

from sbx import PPO
from sbx_timing import time_sbx
from stable_baselines3.common.env_util import make_vec_env

envs = make_vec_env("CartPole-v1", 8)
time_sbx(PPO("MlpPolicy", envs, n_steps=128, n_epochs=4, batch_size=256, seed=0))
