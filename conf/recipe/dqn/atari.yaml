# @package _global_
use_recipes: only
steps: 2_000_000
num_envs: 4
algo:
  n_step: 3
  batch_size: 32
  warmup_steps: 10_000
  lr: 1e-4
  epsilon: 0.01
  normalize_observations: true
  freeze_normalizer_after: 4096
  replay:
    size: 200_000
eval:
  deterministic: false
