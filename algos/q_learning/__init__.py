"""What the off-policy learners share beside their core, `off_policy.py`."""
