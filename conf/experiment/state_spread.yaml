# @package _global_
# The spread of a shop's orders follows its stock.
# Control: algo.actions.spread=learned.
defaults:
  - override /algo: ppo
  - override /env: inventory

steps: 40_960
algo:
  actions:
    spread: state
