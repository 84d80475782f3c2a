# @package _global_
# For an observation and an action of 12 or more numbers together.
algo:
  held_noise:
    share: 0.0  # It finds little in many dimensions, and throws a robot on its back.
  network:
    log_std: -0.6
