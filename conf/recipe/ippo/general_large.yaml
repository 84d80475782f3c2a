# @package _global_
defaults:
  - /recipe/ppo/general_large@_global_
