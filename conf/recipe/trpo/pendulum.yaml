# @package _global_
use_recipes: only
steps: 198_656
num_envs: 8
algo:
  batch_size: 2048
  minibatch_size: 256
  epochs: 5
  lr: 3e-3
  gamma: 0.95
  max_kl: 0.02
  normalize_returns: true
