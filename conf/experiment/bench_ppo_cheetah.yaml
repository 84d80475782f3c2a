# @package _global_
# Speed workload: PPO on HalfCheetah, 1 env x 2,048 steps, two 64-64 towers, normalised.
defaults:
  - override /algo: ppo
  - override /env: halfcheetah_batched

use_recipes: false
steps: 102_400
num_envs: 1
compile: true
launcher:
  threads: 1
algo:
  batch_size: 2048
  minibatch_size: 64
  epochs: 10
  normalize_returns: true
