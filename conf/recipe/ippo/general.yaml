# @package _global_
defaults:
  - /recipe/ppo/general@_global_
