"""Learners and the parts that they share."""
