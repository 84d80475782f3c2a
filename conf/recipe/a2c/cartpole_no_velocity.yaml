# @package _global_
use_recipes: only
steps: 409_600
num_envs: 64
algo:
  gamma: 0.98
  gae_lambda: 0.95
  batch_size: 1024
  optimizer: adam
  lr: 5e-3
  schedule: linear
  entropy_coef: 0.0
  normalize_returns: true
  sequence_length: 16
  network:
    hidden: [32]
    memory: gru
    memory_size: 32
