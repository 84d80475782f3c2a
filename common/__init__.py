"""Helpers that `runner`, `algos` and `envs` share. Their types are in `contracts.py`."""
