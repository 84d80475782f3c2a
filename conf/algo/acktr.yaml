# Actor-critic with a Kronecker-factored trust region, which has shown no gain over A2C (docs/controls.md). Its keys and their defaults: algos/acktr/config.py.
name: acktr
