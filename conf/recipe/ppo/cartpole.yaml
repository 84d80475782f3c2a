# @package _global_
steps: 99_328
num_envs: 8
algo:
  batch_size: 1024
  minibatch_size: 256
  epochs: 8
  lr: 2e-3
  schedule: linear
  value_coef: 0.05  # Returns near 100 would otherwise take up the whole clipped gradient.
  normalize_observations: false
