# @package _global_
# Speed workload: PPO on CartPole, 8 envs x 128 steps, two 64-64 towers.
defaults:
  - override /algo: ppo
  - override /env: cartpole_batched

use_recipes: false
steps: 512_000
wandb:
  mode: disabled  # At this speed, a wandb row for each batch would take a tenth of the time.
num_envs: 8
compile: true
launcher:
  num_cpu: 2
algo:
  batch_size: 1024
  minibatch_size: 256
  epochs: 4
  normalize_observations: false
