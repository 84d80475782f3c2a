# @package _global_
steps: 99_328
num_envs: 8
algo:
  batch_size: 512
  minibatch_size: 256
  epochs: 10
  lr: 2e-3
  schedule: linear
  gamma: 0.98
  gae_lambda: 0.8
  normalize_returns: true
