# @package _global_
# NNAISENSE's recipe for the Learning to Run challenge of 2017, on Walker2d.
defaults:
  - walker2d_mirror
  - _self_

use_recipes: false
steps: 2_048_000
num_envs: 4
env:
  wrappers:
    - {_target_: History, steps: 8}
    - FallPenalty
algo:
  minibatch_size: 256
  gae_lambda: 0.9
  value_coef: 1.0
  max_grad_norm: null
  actions:
    distribution: levels
    levels: 2
  mirror:
    history: 8
  network:
    hidden: [256, 256]
    init: unit_norm
