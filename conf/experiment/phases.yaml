# @package _global_
# One small network swings a pendulum up, and another holds it.
# Control: 'algo.network.phases.starts=[]'.
defaults:
  - override /algo: ppo
  - override /env: pendulum_batched

use_recipes: general
steps: 40_960
algo:
  gamma: 0.95
  network:
    hidden: [16]
    phases:
      feature: 0  # The angle's cosine.
      starts: [0.8]
