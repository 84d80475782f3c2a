"""Where rank 0 sends metrics."""
