# Proximal policy optimisation. Its keys and their defaults: algos/ppo/config.py.
name: ppo
