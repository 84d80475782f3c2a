# @package _global_
use_recipes: only
steps: 999_424
num_envs: 8
algo:
  minibatch_size: 256
  epochs: 6
  lr: 1e-3
  schedule: linear
  # With a higher discount or less noise, a robot may settle for standing still.
  gamma: 0.992
  gae_lambda: 0.97
  entropy_coef: 0.003
  normalize_returns: true
  network:
    log_std: -0.3
