# @package _global_
# For an observation and an action of 12 or more numbers together.
algo:
  network:
    hidden: [128, 128]
