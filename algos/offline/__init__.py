"""Learning from a log of steps, with no env to try anything on."""
