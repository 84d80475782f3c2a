# @package _global_
# A lander learns from each step, and from its mirror image.
# Control, with as many gradient steps: '~algo.mirror' algo.minibatch_size=128.
defaults:
  - override /algo: ppo
  - override /env: gym

use_recipes: general
steps: 163_840
env:
  id: LunarLander-v3
algo:
  mirror:
    # Its place and velocity, its angle and spin, and its two legs.
    observations: [0, 1, 2, 3, 4, 5, 7, 6]
    observation_signs: [-1, 1, -1, 1, -1, -1, 1, 1]
    actions: [0, 3, 2, 1]
