# @package _global_
use_recipes: only
steps: 240_000
num_envs: 16
algo:
  batch_size: 128
  collect_steps: 800
  update_ratio: 0.2
  lr: 2e-3
  schedule: linear
  tau: 0.05
  target_every: 4
  reward_bounds: [-1, 0]
  action_penalty: 0.1
  network:
    hidden: [64, 64, 64]
