# @package _global_
# The general settings, with a budget.
steps: 100_352
