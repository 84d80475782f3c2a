# @package _global_
steps: 999_424
num_envs: 16
algo:
  batch_size: 1024
  minibatch_size: 128
  epochs: 3
  lr: 1e-3
  schedule: linear
  gae_lambda: 0.9
  entropy_coef: 0.01
  value_coef: 1.0
  freeze_normalizer_after: 4096
  network:
    encoder: cnn_tiny
    shared: true
eval:
  deterministic: false
