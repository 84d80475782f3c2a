# @package _global_
# DDPG with the settings of OpenAI baselines in 2017, adaptive parameter noise included.
defaults:
  - override /algo: ddpg
  - override /env: halfcheetah

use_recipes: false
steps: 1_000_000
algo:
  batch_size: 64
  collect_steps: 100
  update_ratio: 0.5
  warmup_steps: 0
  lr: 1e-3
  actor_lr: 1e-4
  tau: 0.01
  weight_decay: 0.01
  normalize_observations: true
  noise:
    normal: 0.0
    parameter: 0.2
  network:
    hidden: [64, 64]
    layer_norm: true
    action_layer: 1
    output_init: 0.003
log:
  every: 2000
