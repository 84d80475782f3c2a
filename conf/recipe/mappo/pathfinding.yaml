# @package _global_
defaults:
  - /recipe/ippo/pathfinding@_global_
