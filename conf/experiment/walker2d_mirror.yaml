# @package _global_
# PPO on Walker2d, which learns from each step with its two legs exchanged too.
defaults:
  - override /algo: ppo
  - override /env: walker2d

algo:
  mirror:
    # Height and angle, the right leg's three joints and the left's. Then the velocities.
    observations: [0, 1, 5, 6, 7, 2, 3, 4, 8, 9, 10, 14, 15, 16, 11, 12, 13]
    actions: [3, 4, 5, 0, 1, 2]
