"""What runs between iterations."""
