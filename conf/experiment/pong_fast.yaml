# @package _global_
# PPO with a tiny CNN on Pong, for at most as long as leaves start and evaluation within six minutes.
defaults:
  - override /algo: ppo
  - override /env: atari_pong

seconds: 330
num_envs: 16
algo:
  batch_size: 1024
  minibatch_size: 128
  epochs: 2
  lr: 2.5e-3
  entropy_coef: 0.02
  value_coef: 8.0
  network:
    encoder: cnn_tiny
stop:
  mean_return: 20
log:
  window: 16
launcher:
  num_cpu: 2
