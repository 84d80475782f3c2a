"""Parts that join any learner through its hooks."""
