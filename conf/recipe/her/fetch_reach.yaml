# @package _global_
use_recipes: only
steps: 10_000
algo:
  batch_size: 128
  target_every: 10
  network:
    hidden: [64, 64]
