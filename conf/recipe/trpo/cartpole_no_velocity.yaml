# @package _global_
use_recipes: only
steps: 245_760
num_envs: 64
algo:
  gamma: 0.98
  batch_size: 4096
  minibatch_size: 1024
  epochs: 3
  lr: 5e-3
  schedule: linear
  max_kl: 0.02
  damping: 0.02
  normalize_returns: true
  sequence_length: 8
  network:
    hidden: [32]
    memory: gru
    memory_size: 32
