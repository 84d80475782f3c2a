# @package _global_
# Speed workload: TRPO on Pong, 16 envs x 512 steps, two small towers.
defaults:
  - trpo_atari_classic
  - _self_

steps: 40_960
compile: true
launcher:
  num_cpu: 2
