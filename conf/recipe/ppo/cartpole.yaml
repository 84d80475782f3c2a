# @package _global_
use_recipes: only
steps: 99_328
num_envs: 8
launcher:
  threads: 1  # Layers this small only wait for a second one.
algo:
  batch_size: 1024
  minibatch_size: 256
  epochs: 3
  lr: 3e-3
  schedule: linear
  clip: 0.3
  gae_lambda: 0.98
  normalize_returns: true  # Returns near 100 would otherwise take up the whole clipped gradient.
