# @package _global_
use_recipes: only
steps: 99_328
num_envs: 8
algo:
  batch_size: 1024
  minibatch_size: 256
  epochs: 5
  lr: 3e-3
  max_kl_schedule: linear
  normalize_returns: true
