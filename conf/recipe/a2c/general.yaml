# @package _global_
# What every env gets that has no recipe of its own. Nothing here depends on the units of an env.
# It has one env: on short rollouts of many, the actions can run past their bounds and stay there.
algo:
  gae_lambda: 0.92
  batch_size: 128
  lr: 1e-3
  schedule: linear
  entropy_coef: 0.0
  early_entropy_coef: 0.3
  early_std: 0.45
  normalize_advantages: true
  smallest_std: null
  normalize_values: true
  held_noise:
    share: 1.0
    discrete_factor: 0.6
    decay: 0.2
    terminations: 40  # Held noise biases a policy gradient, so it ends once it has done its work.
  network:
    log_std: -0.4
    output_init: 0.003
