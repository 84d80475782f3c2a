# @package _global_
# TRPO's Pong recipe on two ranks, which ends as soon as it wins well.
defaults:
  - override /algo: trpo
  - override /env: atari_pong

stop:
  mean_return: 19
log:
  window: 16
launcher:
  num_cpu: 2
