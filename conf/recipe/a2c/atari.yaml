# @package _global_
use_recipes: only
steps: 1_024_000
num_envs: 16
algo:
  batch_size: 256
  gae_lambda: 0.95
  optimizer: adam
  lr: 1e-3
  schedule: linear
  freeze_normalizer_after: 4096
  network:
    encoder: cnn_small
    shared: true
eval:
  deterministic: false
