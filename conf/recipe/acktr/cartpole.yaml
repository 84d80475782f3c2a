# @package _global_
# The general settings, with a budget.
steps: 299_520
