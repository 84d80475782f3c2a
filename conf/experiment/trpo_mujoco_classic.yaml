# @package _global_
# TRPO with the MuJoCo settings of OpenAI baselines.
defaults:
  - override /algo: trpo
  - override /env: hopper

use_recipes: false
steps: 1_000_448
algo:
  batch_size: 1024
  minibatch_size: 64
  epochs: 5
  lr: 1e-3
  adam_eps: 1e-8
  gamma: 0.99
  gae_lambda: 0.98
  max_kl: 0.01
  damping: 0.1
  network:
    hidden: [32, 32]
    init: unit_norm
