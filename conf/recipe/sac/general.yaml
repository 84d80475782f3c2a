# @package _global_
# What every env gets that has no recipe of its own. Nothing here depends on the units of an env.
num_envs: 2
algo:
  gamma: 0.99
  n_step: 3
  batch_size: 128
  collect_steps: 50
  update_ratio: 0.5
  warmup_steps: 1000
  lr: 3e-3
  schedule: linear
  tau: 0.02
  policy_delay: 2
  epsilon_decay: 0.2
  temperature: 0.01
  normalize_observations: true
  smallest_std: null
  normalize_rewards: true
  held_noise:
    share: 1.0
    decay: 0.2
  network:
    hidden: [64, 64]
    layer_norm: true
