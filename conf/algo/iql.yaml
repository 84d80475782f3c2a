# @package _global_
# Implicit Q-learning, from data.path. Its keys and their defaults: algos/offline/config.py.
algo:
  name: iql
steps: 20_000
