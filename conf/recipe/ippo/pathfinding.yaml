# @package _global_
use_recipes: only
steps: 102_400
num_envs: 64
algo:
  gamma: 0.85  # Any higher, and staying on a goal would be worth more than finishing.
  gae_lambda: 0.8
  batch_size: 2048
  minibatch_size: 256
  epochs: 3
  lr: 2e-3
  schedule: linear
  entropy_coef: 0.01
  normalize_observations: false
  network:
    hidden: [128, 64]
    activation: relu
eval:
  deterministic: false  # Chance gets two agents out of each other's way.
  kwargs:
    compare_with_planner: true
log:
  info: [solved, collisions, cost_ratio]
