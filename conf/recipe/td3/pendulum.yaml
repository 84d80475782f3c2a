# @package _global_
use_recipes: only
steps: 20_000
algo:
  gamma: 0.98
  batch_size: 128
  update_ratio: 0.5
  lr: 3e-3
  schedule: linear
  tau: 0.02
  network:
    hidden: [64, 64]
