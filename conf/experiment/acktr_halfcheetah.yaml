# @package _global_
# ACKTR's natural gradient beside A2C's plain one. Control: algo=a2c.
defaults:
  - override /algo: acktr
  - override /env: halfcheetah_batched

use_recipes: general
steps: 409_600
