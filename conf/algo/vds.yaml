# HER over DDPG, trained on the goals on whose value an ensemble disagrees.
defaults:
  - her
  - _self_

vds:
  members: 3
