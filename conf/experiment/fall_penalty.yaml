# @package _global_
# A fall costs more than the rewards that it forgoes. Control: 'env.wrappers=[]'.
defaults:
  - override /algo: ppo
  - override /env: gym

use_recipes: general
steps: 51_200
env:
  id: Hopper-v5
  kwargs:
    healthy_reward: 0.0  # As in Learning to Run, only the way forward pays.
  wrappers:
    - {_target_: FallPenalty, penalty: 100}
