"""Starts or resumes one run, and places it on processes."""
