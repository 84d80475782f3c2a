# @package _global_
steps: 999_424
num_envs: 4
algo:
  schedule: linear
  normalize_returns: true
  network:
    log_std: -0.5
