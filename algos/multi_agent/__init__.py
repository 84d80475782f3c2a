"""Several agents in one env, as further samples for PPO."""
