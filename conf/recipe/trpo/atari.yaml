# @package _global_
steps: 589_824
num_envs: 16
algo:
  batch_size: 2048
  minibatch_size: 128
  epochs: 2
  lr: 1e-3
  max_kl: 0.01
  max_kl_schedule: linear  # A trust region that stays wide can lose a game that was already won.
  damping: 0.1
  freeze_normalizer_after: 4096
  network:
    encoder: cnn_tiny
eval:
  deterministic: false
