# @package _global_
use_recipes: only
steps: 491_520
num_envs: 16
algo:
  batch_size: 4096
  minibatch_size: 128  # The value fit needs many small steps.
  epochs: 2
  lr: 1e-3
  gamma: 0.98  # With a longer horizon, a rally that goes on is nearly as good as one that is won.
  gae_lambda: 0.9
  max_kl: 0.08
  max_kl_schedule: linear
  damping: 0.02  # With 0.1, the damping takes up two thirds of the trust region.
  entropy_coef: 0.01
  freeze_normalizer_after: 4096
  network:
    encoder: cnn_tiny
eval:
  deterministic: false
