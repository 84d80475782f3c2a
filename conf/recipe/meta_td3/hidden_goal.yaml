# @package _global_
use_recipes: only
steps: 96_000
num_envs: 2
algo:
  tasks:
    ranges:
      x: [-0.8, 0.8]
      y: [-0.8, 0.8]
  adapt_steps: 100  # Five episodes.
  test_steps: 20
  collect_steps: 20
  update_ratio: 2.0
  gamma: 0.8
  batch_size: 32
  lr: 4e-3
  schedule: linear
  tau: 0.1
  proximal: 2e-4
  meta_lr: 0.4
  noise:
    normal: 0.3
  network:
    hidden: [64, 64]
