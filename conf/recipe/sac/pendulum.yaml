# @package _global_
use_recipes: only
steps: 20_000
algo:
  gamma: 0.95
  update_ratio: 0.3
  warmup_steps: 400
  lr: 6e-3
  schedule: linear
  tau: 0.05
  policy_delay: 2
  reward_scale: 0.2
  temperature: 0.03
  network:
    hidden: [64, 64]
