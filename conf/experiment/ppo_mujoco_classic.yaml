# @package _global_
# PPO with the MuJoCo settings of OpenAI baselines' ppo1.
defaults:
  - override /algo: ppo
  - override /env: hopper

use_recipes: false
steps: 1_001_472
algo:
  batch_size: 2048
  minibatch_size: 64
  epochs: 10
  lr: 3e-4
  schedule: linear
  value_coef: 1.0
  max_grad_norm: null
  network:
    init: unit_norm
