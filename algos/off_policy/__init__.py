"""What the learners with a replay buffer share."""
