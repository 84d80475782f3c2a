"""Agents on a grid, each on the way to a goal of its own."""
