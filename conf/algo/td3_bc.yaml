# @package _global_
# TD3 that keeps close to the logged actions, from data.path. Its keys and their defaults: algos/offline/config.py.
algo:
  name: td3_bc
steps: 20_000
