# @package _global_
steps: 299_520
num_envs: 16
algo:
  gamma: 0.98
  batch_size: 512
  optimizer: adam
  lr: 2e-3
  schedule: linear
  entropy_coef: 0.001
  normalize_returns: true
