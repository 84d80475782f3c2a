# @package _global_
defaults:
  - /recipe/ppo/general_images@_global_
