# @package _global_
# PPO finds its own learning rate, from one that is far too low. Control: algo.desired_kl=null.
defaults:
  - override /algo: ppo
  - override /env: pendulum_batched

use_recipes: general
steps: 81_920
algo:
  gamma: 0.95
  lr: 1e-4
  schedule: constant
  desired_kl: 0.02
