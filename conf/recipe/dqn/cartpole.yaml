# @package _global_
use_recipes: only
steps: 61_440
num_envs: 4
algo:
  n_step: 5
  batch_size: 128
  collect_steps: 256
  update_ratio: 0.125
  lr: 2e-3
  schedule: linear
  target_every: 64
  epsilon_decay: 0.2
  reward_scale: 0.1
  reward_bounds: [0, 1]
  huber: null
  normalize_observations: true
  network:
    hidden: [64, 64]
