# @package _global_
defaults:
  - /recipe/her/ant_maze@_global_
  - _self_

algo:
  vds:
    candidates: 256
    batch_size: 256
    update_ratio: 0.2
