# @package _global_
defaults:
  - /recipe/ddpg/general_images@_global_
