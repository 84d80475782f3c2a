# @package _global_
use_recipes: only
steps: 204_800
num_envs: 16
algo:
  minibatch_size: 256
  epochs: 4
  lr: 1e-3
  entropy_coef: 0.01
  network:
    encoder: cnn_grid
    hidden: [64]
    shared: true
eval:
  deterministic: false
