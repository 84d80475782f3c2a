# @package _global_
# TRPO on batches so small that one gradient is mostly noise. Control: algo.reuse.gradients=0.
defaults:
  - override /algo: trpo
  - override /env: pendulum_batched

use_recipes: general
steps: 40_960
algo:
  gamma: 0.95
  batch_size: 256
  minibatch_size: 64
  max_kl: 0.005
  reuse:
    gradients: 5
