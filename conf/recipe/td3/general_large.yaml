# @package _global_
defaults:
  - /recipe/ddpg/general_large@_global_
