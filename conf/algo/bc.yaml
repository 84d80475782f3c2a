# @package _global_
# Behaviour cloning, from data.path. Its keys and their defaults: algos/offline/config.py.
algo:
  name: bc
steps: 20_000
