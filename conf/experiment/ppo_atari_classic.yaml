# @package _global_
# PPO with the Atari settings of OpenAI baselines' ppo1 on 8 ranks. Batch sizes here are totals.
defaults:
  - override /algo: ppo
  - override /env: atari_pong

use_recipes: false
steps: 10_000_384
num_envs: 8
algo:
  batch_size: 2048
  minibatch_size: 512
  epochs: 4
  lr: 1e-3
  schedule: linear
  entropy_coef: 0.01
  value_coef: 1.0
  max_grad_norm: null
  normalize_observations: false
  network:
    encoder: cnn_large
    shared: true
    init: unit_norm
eval:
  deterministic: false
