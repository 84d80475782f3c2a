"""Where samples come from: the collector, rollouts, replay and files."""
