# @package _global_
# A small network's value function gets a wide one's help. Control: 'algo.network.second_value=[]'.
defaults:
  - override /algo: ppo
  - override /env: pendulum_batched

use_recipes: general
steps: 61_440
algo:
  gamma: 0.95
  network:
    hidden: [16]
    second_value: [128, 128]
