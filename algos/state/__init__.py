"""Saves and restores what a learner holds as attributes, and keeps it equal over ranks."""
