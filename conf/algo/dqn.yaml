# Deep Q-networks. Its keys and their defaults: algos/dqn/config.py.
name: dqn
