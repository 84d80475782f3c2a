# Twin delayed DDPG. Its keys and their defaults: algos/td3/config.py.
name: td3
