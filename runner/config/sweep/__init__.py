"""Plans the jobs of a sweep. `runner/sweeps` runs them."""
