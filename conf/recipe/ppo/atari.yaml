# @package _global_
use_recipes: only
steps: 999_424
num_envs: 32
algo:
  batch_size: 2048
  minibatch_size: 512
  epochs: 3
  optimizer: muon
  lr: 4e-3
  schedule: linear
  gae_lambda: 0.94
  # A policy needs the bonus to find its moves, and to lose it to stop making slips.
  entropy_coef: 0.01
  entropy_schedule: linear
  value_coef: 2.0  # The value's errors teach the shared layers to see sooner than the policy's.
  normalize_returns: true
  freeze_normalizer_after: 4096
  network:
    encoder: cnn_motion
    shared: true
eval:
  deterministic: false
