"""Everything around the learning: configs, the loop, launchers, run folders and commands."""
