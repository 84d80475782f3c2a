"""Envs: how they are made, stepped in bulk, watched and restored."""
