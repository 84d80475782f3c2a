# @package _global_
defaults:
  - fetch_push
