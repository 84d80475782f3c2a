# @package _global_
# PPO's Atari recipe on Pong, for at most as long as leaves start and evaluation within six minutes.
defaults:
  - override /algo: ppo
  - override /env: atari_pong

seconds: 330
stop:
  mean_return: 20
log:
  window: 16
launcher:
  num_cpu: 2
