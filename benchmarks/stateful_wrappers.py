"""Wrappers that carry state from one episode to the next, for kill_and_resume.py."""

import gymnasium


class FadingBonus(gymnasium.RewardWrapper):
    """Offers its state."""

    def __init__(self, env):
        super().__init__(env)
        self.bonus = 1.0

    def reward(self, reward):
        self.bonus *= 0.995
        return reward + self.bonus

    def state_dict(self):
        return {"bonus": self.bonus}

    def load_state_dict(self, state):
        self.bonus = state["bonus"]


class Drift(gymnasium.ObservationWrapper):
    """Only counts in an attribute."""

    def __init__(self, env):
        super().__init__(env)
        self.seen = 0

    def observation(self, observation):
        self.seen += 1
        return observation + self.seen / 10_000
