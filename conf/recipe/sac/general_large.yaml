# @package _global_
# For an observation and an action of 12 or more numbers together.
algo:
  epsilon_decay: 0.0  # Uniform actions find little in many dimensions, and fill replay with outliers.
  lr: 2e-3
  network:
    hidden: [128, 128]
