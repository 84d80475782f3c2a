"""A gantry crane with noisy sensors, an unknown load and a limit on its swing. From this folder:

drillbook train env=gym env.entry_point=crane:Crane 'log.info=[cost]'
"""

import math

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict

TROLLEY = 5.0  # kg
ROPE = 1.0  # m
FORCE = 20.0  # N
FRICTION = 2.0  # N s/m
GRAVITY = 9.81  # m/s²
PERIOD, SUBSTEPS, STEPS = 0.1, 4, 60  # The controller runs at 10 Hz, for 6 s.


class Crane(gymnasium.Env):
    """Carry a load of 1 to 12 kg over 1 to 3 m, to position 0.

    `sensors` are the trolley's position and speed, and the rope's angle and its rate. Only a
    simulator knows `mass`. A step costs 1 if the rope swings past `max_swing` radians.
    """

    def __init__(self, mass=None, noise=0.02, max_swing=0.15):
        self.fixed_mass, self.noise, self.max_swing = mass, noise, max_swing
        self.observation_space = Dict(
            sensors=Box(-np.inf, np.inf, (4,), np.float32), mass=Box(0, np.inf, (1,), np.float32)
        )
        self.action_space = Box(-FORCE, FORCE, (1,), np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        # Drawn even if it is fixed, so that a seed gives the same start and noise for every mass.
        drawn = self.np_random.uniform(1, 12)
        self.mass = drawn if self.fixed_mass is None else self.fixed_mass
        position = self.np_random.uniform(1, 3) * self.np_random.choice([-1, 1])
        self.state, self.steps = (float(position), 0.0, 0.0, 0.0), 0
        return self.observe(), {}

    def step(self, action):
        force, dt = min(max(float(action[0]), -FORCE), FORCE), PERIOD / SUBSTEPS
        position, speed, angle, rate = self.state
        for _ in range(SUBSTEPS):
            sin, cos = math.sin(angle), math.cos(angle)
            pull = self.mass * sin * (ROPE * rate**2 + GRAVITY * cos)
            acceleration = (force - FRICTION * speed + pull) / (TROLLEY + self.mass * sin**2)
            speed += dt * acceleration
            rate -= dt * (acceleration * cos + GRAVITY * sin) / ROPE
            position += dt * speed
            angle += dt * rate
        self.state, self.steps = (position, speed, angle, rate), self.steps + 1

        miss = abs(position + ROPE * math.sin(angle))
        info = {"cost": float(abs(angle) > self.max_swing), "is_success": miss < 0.1}
        return self.observe(), -miss * PERIOD, False, self.steps >= STEPS, info

    def observe(self):
        sensors = self.np_random.normal(self.state, self.noise)
        return {"sensors": sensors.astype(np.float32), "mass": np.array([self.mass], np.float32)}
