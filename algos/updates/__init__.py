"""Gradient steps: the one place that is compiled."""
