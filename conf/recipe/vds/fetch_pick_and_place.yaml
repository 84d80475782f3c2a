# @package _global_
defaults:
  - /recipe/her/fetch_push@_global_
