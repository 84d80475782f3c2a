# @package _global_
# What every env gets that has no recipe of its own. Nothing here depends on the units of an env.
num_envs: 8
algo:
  gamma: 0.99
  n_step: 3
  batch_size: 128
  collect_steps: 256
  update_ratio: 0.25
  warmup_steps: 2000
  lr: 2e-3
  schedule: linear
  tau: 0.05
  target_every: 1
  advantage_learning: 0.8  # Or a step's cost may be smaller than the network's error.
  epsilon: 0.02
  epsilon_decay: 0.2
  normalize_observations: true
  smallest_std: null
  normalize_rewards: true
  held_noise:
    share: 0.5
    decay: 0.3
  network:
    hidden: [64, 64]
    layer_norm: true
