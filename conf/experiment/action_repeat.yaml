# @package _global_
# Actions that last eight steps get a car up its hill. A step here counts all eight.
# Control, with as many of the env's steps: 'env.wrappers=[]' steps=163_840.
defaults:
  - override /algo: ppo
  - override /env: mountaincar_continuous

use_recipes: general
steps: 20_480
env:
  wrappers:
    - {_target_: RepeatAction, num_repeats: 8}
algo:
  held_noise:
    share: 0.0  # It would do the exploring.
