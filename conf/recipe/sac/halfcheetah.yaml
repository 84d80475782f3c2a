# @package _global_
use_recipes: only
steps: 120_000
num_envs: 2
algo:
  gamma: 0.98
  batch_size: 128
  warmup_steps: 5000
  lr: 1e-3
  tau: 0.01
  temperature: 0.2
  policy_delay: 2
  network:
    hidden: [128, 128]
