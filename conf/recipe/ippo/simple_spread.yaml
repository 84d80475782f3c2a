# @package _global_
use_recipes: only
steps: 384_000
num_envs: 64
algo:
  gamma: 0.9
  gae_lambda: 0.8
  batch_size: 3200
  minibatch_size: 320
  epochs: 5
  lr: 3e-3
  schedule: linear
  entropy_coef: 0.01
  normalize_returns: true
  network:
    hidden: [64, 64]
    activation: relu
