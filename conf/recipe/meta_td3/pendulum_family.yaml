# @package _global_
use_recipes: only
steps: 192_000
num_envs: 2
algo:
  tasks:
    # With gravity and mass alone, one policy suits every task, and there is nothing to adapt to.
    ranges:
      gravity: [6, 9]
      mass: [0.45, 0.65]  # Most must swing up, and the motor holds most targets.
      target: [-1.5, 1.5]
  gamma: 0.95
  reward_scale: 0.1
  batch_size: 64
  collect_steps: 100
  lr: 4e-3
  schedule: linear
  tau: 0.1
  proximal: 2e-4
  meta_lr: 0.4
  noise:
    normal: 0.3
  network:
    hidden: [64, 64]
