"""The plain policy gradient, on whole episodes."""
