# Uniformly random actions: a baseline, whose run only evaluates.
name: random
