# @package _global_
env:
  kwargs:
    global_state: true
