# @package _global_
steps: 299_520
num_envs: 32
algo:
  batch_size: 512
  optimizer: adam
  lr: 5e-3
  schedule: linear
  entropy_coef: 0.0
  normalize_returns: true
