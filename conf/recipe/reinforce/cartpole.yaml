# @package _global_
use_recipes: only
steps: 300_000
num_envs: 16
algo:
  schedule: linear
  lr: 5e-3
