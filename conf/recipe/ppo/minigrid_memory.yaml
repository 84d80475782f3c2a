# @package _global_
use_recipes: only
steps: 1_024_000
algo:
  sequence_length: 16
  network:
    memory: gru
