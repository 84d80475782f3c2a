# @package _global_
defaults:
  - /recipe/her/fetch_reach@_global_
