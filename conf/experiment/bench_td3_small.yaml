# @package _global_
# Speed workload: TD3 on Pendulum, 64-64 networks, batches of 64, one update a step.
defaults:
  - override /algo: td3
  - override /env: pendulum_batched

use_recipes: false
steps: 50_000
compile: true
launcher:
  threads: 1
algo:
  batch_size: 64
  collect_steps: 500
  warmup_steps: 500
  network:
    hidden: [64, 64]
