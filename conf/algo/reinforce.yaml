# The plain policy gradient, on whole episodes. Its keys and their defaults: algos/reinforce/config.py.
name: reinforce
