# Advantage actor-critic. Its keys and their defaults: algos/a2c/config.py.
name: a2c
