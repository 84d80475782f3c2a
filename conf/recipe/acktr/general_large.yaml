# @package _global_
# For an observation and an action of 12 or more numbers together.
algo:
  gamma: 0.995  # With a shorter horizon, a robot runs until it falls.
  held_noise:
    share: 0.0  # It finds little in many dimensions, and throws a robot on its back.
  network:
    log_std: -0.6
  max_kl: 0.004
  kl_limit: 0.012
