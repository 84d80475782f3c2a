# @package _global_
# A sigmoid keeps the mean of a shop's orders within their bounds.
# Control: algo.actions.mean_sigmoid=null.
defaults:
  - override /algo: ppo
  - override /env: inventory

steps: 40_960
algo:
  actions:
    mean_sigmoid: 2.0
