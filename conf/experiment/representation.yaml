# @package _global_
# A2C's shared features also learn to predict their next values. Control: algo.prediction_coef=0.
defaults:
  - override /algo: a2c
  - override /env: minigrid_doorkey

use_recipes: general
steps: 61_440
algo:
  prediction_coef: 1.0
  network:
    shared: true
eval:
  deterministic: false
