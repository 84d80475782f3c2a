# @package _global_
use_recipes: only
steps: 153_600
num_envs: 32
algo:
  gamma: 0.98
  batch_size: 1024
  minibatch_size: 512
  epochs: 6
  lr: 3e-3
  schedule: linear
  normalize_returns: true
  sequence_length: 8
  network:
    hidden: [32]
    memory: gru
    memory_size: 32
