# @package _global_
# PPO reads CartPole's velocities from its last positions. Control: 'env.wrappers=[]'.
defaults:
  - override /algo: ppo
  - override /env: cartpole_no_velocity

use_recipes: general
steps: 51_200
env:
  wrappers:
    - {_target_: History, steps: 2}
