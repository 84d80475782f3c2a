"""Using a trained policy: scoring, filming and exporting it."""
