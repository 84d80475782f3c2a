# @package _global_
use_recipes: only
steps: 299_008
num_envs: 32
algo:
  batch_size: 2048  # With short rollouts, some seeds learn to balance and then forget it.
  gamma: 0.995  # Far-sighted enough to see the cart drift off the track.
  lr: 2e-3  # For RMSprop. Adam's momentum carries some seeds past the solution.
  schedule: linear
  entropy_coef: 0.0
  normalize_advantages: true
  normalize_observations: false
  normalize_returns: true
