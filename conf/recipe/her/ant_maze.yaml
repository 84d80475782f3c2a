# @package _global_
defaults:
  - /recipe/her/fetch@_global_
  - _self_

algo:
  gamma: 0.998  # An episode has 700 steps.
  action_penalty: 0.1
  smallest_std: 0.1
