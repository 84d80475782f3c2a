# @package _global_
defaults:
  - halfcheetah
