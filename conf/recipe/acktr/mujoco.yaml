# @package _global_
use_recipes: only
steps: 999_424
num_envs: 16
algo:
  batch_size: 1024
  gae_lambda: 0.95
  entropy_coef: 0.0
  normalize_advantages: true
  normalize_returns: true
  network:
    log_std: -0.5
