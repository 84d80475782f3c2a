# @package _global_
# The general settings, with a budget.
steps: 20_000
