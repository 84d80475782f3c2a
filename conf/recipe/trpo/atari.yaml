# @package _global_
use_recipes: only
steps: 491_520
num_envs: 16
algo:
  batch_size: 4096
  minibatch_size: 128  # The value fit needs many small steps.
  epochs: 2
  lr: 1e-3
  max_kl: 0.02
  damping: 0.1
  freeze_normalizer_after: 4096
  network:
    encoder: cnn_tiny
eval:
  deterministic: false
