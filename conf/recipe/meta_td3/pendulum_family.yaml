# @package _global_
steps: 144_000
num_envs: 2
algo:
  tasks:
    ranges:
      gravity: [2, 12]
      mass: [0.5, 1.5]
  gamma: 0.97
  reward_scale: 0.1
  batch_size: 64
  lr: 2e-3
  tau: 0.04
  proximal: 0.002
  meta_lr: 0.02
  schedule: linear
  network:
    hidden: [64, 64]
