# @package _global_
use_recipes: only
steps: 1_024_000
num_envs: 32
algo:
  gae_lambda: 0.95
  fisher_stride: 4
  invert_every: 20
  freeze_normalizer_after: 4096
  network:
    encoder: cnn_tiny
    shared: true
eval:
  deterministic: false
