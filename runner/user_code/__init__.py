"""The user's own modules: which a config names, where they lie, and whether they may run."""
