# @package _global_
use_recipes: only
steps: 999_424
num_envs: 8
algo:
  batch_size: 4096
  minibatch_size: 256
  gamma: 0.992
  gae_lambda: 0.97
  max_kl: 0.02
  max_kl_schedule: linear
  normalize_returns: true
  network:
    log_std: -0.5
