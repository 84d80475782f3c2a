"""Places a run on processes."""
