"""Has an env draw itself, and films it."""
