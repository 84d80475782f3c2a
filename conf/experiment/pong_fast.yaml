# @package _global_
# TRPO's Pong recipe on two ranks, which ends as soon as it wins well.
defaults:
  - override /algo: trpo
  - override /env: atari_pong

steps: 614_400  # Some seeds are held in long rallies, and need large steps until they leave them.
algo:
  entropy_coef: 0.06  # It falls over a longer budget than the recipe's.
stop:
  mean_return: 19
log:
  window: 32  # Two games of each env. After one, the next large step may still break the policy.
launcher:
  num_cpu: 2
