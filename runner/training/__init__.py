"""One rank's part in a run: the checks before it, the loop, its callbacks and its loggers."""
