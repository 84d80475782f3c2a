# @package _global_
# Wins Pong from pixels in minutes on two cores: PPO's Atari recipe, on a short budget.
defaults:
  - override /algo: ppo
  - override /env: atari_pong

steps: 358_400
launcher:
  num_cpu: 2
