# @package _global_
use_recipes: only
steps: 999_424
num_envs: 16
algo:
  batch_size: 1024
  minibatch_size: 128
  epochs: 2
  optimizer: muon
  lr: 2.5e-3
  schedule: linear
  gae_lambda: 0.94
  # A policy needs the bonus to find its moves, and to lose it to stop making slips.
  entropy_coef: 0.02
  entropy_schedule: linear
  value_coef: 8.0  # The value's errors teach the shared layers to see sooner than the policy's.
  normalize_returns: true
  freeze_normalizer_after: 4096
  network:
    encoder: cnn_tiny
    shared: true
eval:
  deterministic: false
