# @package _global_
defaults:
  - /recipe/ippo/pathfinding@_global_
  - _self_

env:
  kwargs:
    global_state: true
