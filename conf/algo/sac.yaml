# Soft actor-critic. Its keys and their defaults: algos/sac/config.py.
name: sac
