# @package _global_
use_recipes: only
steps: 64_000
num_envs: 16
algo:
  gamma: 0.9
  batch_size: 128
  collect_steps: 320
  update_ratio: 0.1
  lr: 2e-3
  target_every: 32
  epsilon: 0.1
  network:
    hidden: [256]
