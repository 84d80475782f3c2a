# @package _global_
# PPO's Atari recipe on Pong, with as many steps as two cores take in under six minutes.
defaults:
  - override /algo: ppo
  - override /env: atari_pong

steps: 358_400
launcher:
  num_cpu: 2
