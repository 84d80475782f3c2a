"""The one stack of networks, from inputs to heads and Q-functions."""
