# @package _global_
defaults:
  - /recipe/her/maze@_global_
  - _self_

algo:
  vds:
    candidates: 128
    batch_size: 64
    update_ratio: 0.1
