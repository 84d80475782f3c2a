"""Policies that learn nothing, to compare the learners with."""
