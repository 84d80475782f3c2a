# @package _global_
# Full throttle either way gets a car up its hill. Control: algo.actions.distribution=gaussian.
defaults:
  - override /algo: ppo
  - override /env: mountaincar_continuous

use_recipes: general
steps: 102_400
algo:
  held_noise:
    share: 0.0  # It would do the exploring.
  actions:
    distribution: levels
    levels: 2
