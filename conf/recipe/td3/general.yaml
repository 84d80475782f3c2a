# @package _global_
defaults:
  - /recipe/ddpg/general@_global_
