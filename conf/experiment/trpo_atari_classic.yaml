# @package _global_
# TRPO with the Atari settings of OpenAI baselines on 16 ranks. Batch sizes here are totals.
defaults:
  - override /algo: trpo
  - override /env: atari_pong

use_recipes: false
steps: 10_002_432
num_envs: 16
algo:
  batch_size: 8192
  minibatch_size: 1024
  epochs: 3
  lr: 1e-4
  adam_eps: 1e-8
  gamma: 0.98
  gae_lambda: 1.0
  max_kl: 0.001
  damping: 0.001
  normalize_observations: false
  network:
    encoder: cnn_tiny
    init: unit_norm
eval:
  deterministic: false
