# @package _global_
# For an observation and an action of 12 or more numbers together.
algo:
  epsilon_decay: 0.0  # Uniform actions find little in many dimensions, and fill replay with outliers.
  held_noise:
    share: 0.0
  n_step: 1  # Longer returns tie the critics to the gait of older steps.
  entropy_per_action: -0.5
  lr: 2e-3
  network:
    hidden: [128, 128]
