"""What lies on disk: run and sweep folders, checkpoints, and the upgrade of older formats."""
