# @package _global_
use_recipes: only
steps: 491_520
num_envs: 16
algo:
  batch_size: 4096
  minibatch_size: 128  # The value fit needs many small steps.
  epochs: 2
  lr: 1e-3
  max_kl: 0.03
  max_kl_schedule: linear
  damping: 0.02  # With 0.1, the damping takes up two thirds of the trust region.
  # Each step has the full size, even where the gradient is mostly noise. Without this pull back,
  # the logits drift apart until the policy is deterministic, and cannot mend what a step broke.
  entropy_coef: 0.025
  freeze_normalizer_after: 4096
  network:
    encoder: cnn_tiny
eval:
  deterministic: false
