# @package _global_
# What every env gets that has no recipe of its own. Nothing here depends on the units of an env.
num_envs: 16
algo:
  lr: 5e-3
  schedule: linear
  smallest_std: null
  network:
    log_std: -0.4
