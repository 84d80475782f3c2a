# @package _global_
use_recipes: only
steps: 999_424
num_envs: 8
algo:
  batch_size: 256
  gae_lambda: 0.95
  schedule: linear
  entropy_coef: 0.0
  normalize_returns: true
  network:
    log_std: -0.5
