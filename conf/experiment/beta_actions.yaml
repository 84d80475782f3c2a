# @package _global_
# A Beta distribution keeps a shop's orders within their bounds, with no clipping.
# Control: algo.actions.distribution=gaussian.
defaults:
  - override /algo: ppo
  - override /env: inventory

steps: 40_960
algo:
  actions:
    distribution: beta
