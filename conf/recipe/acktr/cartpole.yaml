# @package _global_
use_recipes: only
steps: 299_520
num_envs: 32
algo:
  schedule: linear
  entropy_coef: 0.0
  normalize_returns: true
