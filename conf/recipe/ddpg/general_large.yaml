# @package _global_
# For an observation and an action of 12 or more numbers together.
algo:
  epsilon_decay: 0.0  # Uniform actions find little in many dimensions, and fill replay with outliers.
  held_noise:
    share: 0.0
  network:
    hidden: [128, 128]
