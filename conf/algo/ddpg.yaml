# Deep deterministic policy gradient. Its keys and their defaults: algos/ddpg/config.py.
name: ddpg
