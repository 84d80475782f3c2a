# Trust region policy optimisation. Its keys and their defaults: algos/trpo/config.py.
name: trpo
