# @package _global_
# Speed workload: PPO on Pong, 8 envs x 128 steps, the large shared CNN.
defaults:
  - override /algo: ppo
  - override /env: atari_pong

use_recipes: false
steps: 10_240
num_envs: 8
compile: true
launcher:
  num_cpu: 2
algo:
  batch_size: 1024
  minibatch_size: 256
  epochs: 4
  lr: 2.5e-4
  clip: 0.1
  entropy_coef: 0.01
  normalize_observations: false
  network:
    encoder: cnn_large
    shared: true
