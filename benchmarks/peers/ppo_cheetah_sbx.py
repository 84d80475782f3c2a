"""SBX's PPO on HalfCheetah: 1 × 2,048 steps, its default 64-64 tanh towers."""

from sbx import PPO
from sbx_timing import time_sbx
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

envs = VecNormalize(make_vec_env("HalfCheetah-v5", 1))
time_sbx(PPO("MlpPolicy", envs, n_steps=2048, n_epochs=10, batch_size=64, seed=0))
