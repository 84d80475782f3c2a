# @package _global_
steps: 1_024_000
num_envs: 16
algo:
  batch_size: 2048
  minibatch_size: 256
  epochs: 4
  lr: 1e-3
  schedule: linear
  entropy_coef: 0.01
  freeze_normalizer_after: 4096
  network:
    encoder: cnn_small
    shared: true
eval:
  deterministic: false
