# @package _global_
# The general settings, with a budget.
steps: 61_440
