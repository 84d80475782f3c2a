# @package _global_
steps: 999_424
num_envs: 4
algo:
  batch_size: 4096
  minibatch_size: 128
  gae_lambda: 0.97
  normalize_returns: true
  network:
    log_std: -0.5
