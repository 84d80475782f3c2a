"""Sweeps: many jobs from one command, side by side, on a cluster or chosen by a search."""
