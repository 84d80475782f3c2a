# @package _global_
use_recipes: only
steps: 198_656
num_envs: 8
algo:
  batch_size: 2048
  minibatch_size: 256
  epochs: 10
  lr: 2e-3
  schedule: linear
  gamma: 0.95
  normalize_returns: true
