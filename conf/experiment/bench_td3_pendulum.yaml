# @package _global_
# Speed workload: TD3 on Pendulum, 256-256 networks, batches of 256, one update a step.
defaults:
  - override /algo: td3
  - override /env: pendulum_batched

use_recipes: false
steps: 10_000
compile: true
launcher:
  threads: 2
  spin: true
algo:
  batch_size: 256
  collect_steps: 500
  warmup_steps: 500
  network:
    hidden: [256, 256]
