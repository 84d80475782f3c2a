# @package _global_
defaults:
  - /recipe/ippo/simple_spread@_global_
