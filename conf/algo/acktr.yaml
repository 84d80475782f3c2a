# Actor-critic with a Kronecker-factored trust region. Its keys and their defaults: algos/acktr/config.py.
name: acktr
