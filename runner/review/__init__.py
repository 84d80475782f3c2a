"""Says what configs mean without running them. Nothing here imports torch."""
