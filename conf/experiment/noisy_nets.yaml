# @package _global_
# PPO explores MountainCar by noise on its weights. Control: algo.network.noisy=false.
defaults:
  - override /algo: ppo
  - override /env: gym

use_recipes: general
steps: 61_440
env:
  id: MountainCar-v0
algo:
  held_noise:
    share: 0.0  # It would do the exploring.
  network:
    noisy: true
