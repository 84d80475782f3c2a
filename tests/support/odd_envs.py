"""Envs and wrappers that hold state, draw from shared generators, or break their word."""

import collections
import os
import random
import sys
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete
from gymnasium.vector import VectorEnv
from pettingzoo import ParallelEnv
from pettingzoo.utils import BaseParallelWrapper

DICE = Box(0, 1, (1,))


class Giving(gymnasium.Env):
    """Gives what it is told to, whatever it declares."""

    action_space = Discrete(2)

    def __init__(self, space=DICE, seen=(0.5,), reward=1.0, flag=False, infos=({},), id=None):
        self.observation_space, self.seen, self.reward, self.flag = space, seen, reward, flag
        self.infos, self.id = infos, id

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return self.seen, {}

    def step(self, action):
        self.steps += 1
        info = self.infos[(self.steps - 1) % len(self.infos)]
        return self.seen, self.reward, self.flag, self.steps == 4, info


class Givings(VectorEnv):
    """The same as a batch, whose episodes last four steps and a fifth to reset."""

    single_action_space = Discrete(2)

    def __init__(self, num_envs, space=DICE, seen=None, reward=None, infos=({},)):
        self.num_envs, self.single_observation_space, self.infos = num_envs, space, infos
        self.metadata = {"autoreset_mode": gymnasium.vector.AutoresetMode.NEXT_STEP}
        self.seen = np.zeros((num_envs, 1)) if seen is None else seen
        self.reward = np.ones(num_envs) if reward is None else reward

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return self.seen, {}

    def step(self, actions):
        self.steps = (self.steps + 1) % 5
        given = self.infos[(self.steps - 1) % len(self.infos)]
        info = {key: np.full(self.num_envs, value) for key, value in given.items()}
        return self.seen, self.reward * 1, False, self.steps == 4, info


class GivingTeam(ParallelEnv):
    possible_agents = ("left", "right")
    metadata = {}  # noqa: RUF012

    def __init__(self, seen=(0.5, 0.5), reward=1.0, infos=({},)):
        self.seen, self.reward, self.infos = seen, reward, infos

    def observation_space(self, agent):
        return Box(0, 1, (2,))

    def action_space(self, agent):
        return Discrete(2)

    def reset(self, seed=None, options=None):
        self.agents, self.steps = list(self.possible_agents), 0
        return {"left": (0, 0), "right": self.seen}, {}

    def step(self, actions):
        self.steps += 1
        self.agents = self.agents if self.steps < 4 else []
        given = (
            self.reward,
            False,
            self.steps == 4,
            self.infos[(self.steps - 1) % len(self.infos)],
        )
        seen = {"left": (0, 0), "right": self.seen}
        return seen, *(dict.fromkeys(self.possible_agents, each) for each in given)


class TeamBonus(BaseParallelWrapper):
    def step(self, actions):
        seen, rewards, *rest = self.env.step(actions)
        return seen, {agent: paid + 10 for agent, paid in rewards.items()}, *rest


def nested(**parts):
    space = Dict(arm=Dict(angle=DICE, gear=MultiDiscrete([2, 3])), lamps=MultiBinary(2))
    arm = {"angle": [0.5], "gear": [1, 2]} | parts.pop("arm", {})
    return Giving(space, {"arm": arm, "lamps": [True, False]} | parts)


def motor(limit=1.0, size=1):
    env = Giving(Box(-limit, limit, (size,)), np.zeros(size))
    env.action_space = Box(-1, 1, (1,)) if limit > 1 else Box(-limit, limit, (1,))
    return env


class Leaving(Giving):
    def __init__(self, where):
        super().__init__()
        self.where = where
        self.leave("make")

    def leave(self, place):
        if place == self.where:
            sys.exit(0)

    def reset(self, *, seed=None, options=None):
        self.leave("reset")
        return super().reset()

    def step(self, action):
        self.leave("step")
        return super().step(action)


class Drawing(Giving):
    """It ignores its seed, and is paid a draw when it is made, in `reset` or late in `step`."""

    def __init__(self, source, when="step"):
        super().__init__()
        self.source, self.when, self.calls = source, when, 0
        self.reward = self.draw() if when == "make" else 0.0

    def draw(self):
        match self.source:
            case "torch":
                import torch

                return float(torch.rand(()))
            case "numpy":
                return np.random.normal()
            case "random":
                return random.gauss(0, 1)
            case "space":
                return DICE.sample().item()
            case "new_space":
                return Box(0, 1, (1,)).sample().item()
        return self.np_random.random()

    def reset(self, *, seed=None, options=None):
        if self.when == "reset":
            self.reward = self.draw()
        return super().reset()

    def step(self, action):
        self.calls += 1
        if self.when == "step" and self.calls > 40:
            self.reward = self.draw()
        return super().step(action)


class Machine:
    def __init__(self):
        self.wear = np.float32(0)


class Ageing(gymnasium.Env):
    """Everything in it outlasts a reset, and it has no `state_dict`."""

    observation_space = Box(-np.inf, np.inf, (2,))
    action_space = Discrete(2)

    def __init__(self, wage=1.0, token=""):
        self.episodes, self.wage, self.token = 0, wage, token
        self.state = np.zeros(3)
        self.position = self.state[:1]
        self.machines = [Machine(), Machine()]
        self.visits = collections.Counter()
        self.recent = collections.deque(maxlen=3)
        self.rng, self.season, self.log = np.random.default_rng(7), "dry", None

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.log = self.log or sys.stderr
        self.address = f"simulator?key={self.token}"
        self.episodes += 1
        self.wage += 0.125
        self.season = "wet" if self.season == "dry" else "dry"
        self.left = int(self.np_random.integers(5, 12))
        return self.observe(), {}

    def step(self, action):
        self.left -= 1
        self.position += 0.01 * self.rng.normal()
        self.machines[action].wear += np.float32(0.01)
        self.visits[self.left, action] += 1
        self.recent.append(action)
        reward = self.wage * (self.season == "wet") + sum(self.recent) + 0.01 * self.episodes
        reward += self.machines[0].wear + 1 / self.visits[self.left, action]
        return self.observe(), reward, self.left == 0, False, {}

    def observe(self):
        return np.float32([self.state[0], self.left])


class Handle(Giving):
    """Only the process that made its file can reset it."""

    def reset(self, *, seed=None, options=None):
        if hasattr(self, "number"):
            Path(f"{self.number}.handle").unlink()
        self.number = int.from_bytes(os.urandom(6))
        Path(f"{self.number}.handle").touch()
        return super().reset()


class Robot(Giving):
    """Its sensors or its pay are noisy, and it writes down each move."""

    def __init__(self, noisy):
        super().__init__()
        self.noisy, self.episodes = noisy, 0

    def reset(self, *, seed=None, options=None):
        self.episodes += 1
        return [self.noise("reset")], {}

    def step(self, action):
        with Path("moves").open("a") as file:
            file.write("x")
        return [self.noise("step")], self.noise("reward"), False, False, {}

    def noise(self, part):
        return int.from_bytes(os.urandom(3)) / 2**24 * (part == self.noisy)


class Centring(gymnasium.ObservationWrapper):
    """Keeps a running mean, which it makes on first use."""

    mean, count = None, 0

    def observation(self, observation):
        self.count += 1
        mean = np.zeros_like(observation) if self.mean is None else self.mean
        self.mean = mean + (observation - mean) / self.count
        return observation - self.mean


class Fading(gymnasium.RewardWrapper):
    """Its counter is where only its own methods find it."""

    def __init__(self, env):
        super().__init__(env)
        self.steps = iter(range(10**6))

    def reward(self, reward):
        return reward + 1 / (1 + next(self.steps))

    def state_dict(self):
        return {"steps": 10**6 - self.steps.__length_hint__()}

    def load_state_dict(self, state):
        self.steps = iter(range(state["steps"], 10**6))


class Forgetful(gymnasium.RewardWrapper):
    """Its counter can be neither saved nor replayed."""

    def __init__(self, env):
        super().__init__(env)
        self.steps = iter(range(10**6))

    def reward(self, reward):
        return reward + next(self.steps)


class Curious(gymnasium.Wrapper):
    """Pays the error of a network that it trains, and keeps a long diary."""

    def __init__(self, env):
        import torch

        super().__init__(env)
        self.network, self.diary = torch.nn.Linear(4, 1), []

    def step(self, action):
        import torch

        seen, _, *rest = self.env.step(action)
        error = self.network(torch.tensor(seen)).square().sum()
        with torch.no_grad():
            self.network.weight -= 0.1 * torch.autograd.grad(error, self.network.weight)[0]
        self.diary += [{"action": action}] * 100
        return seen, error, *rest


def normalized_inside():
    return gymnasium.wrappers.NormalizeObservation(gymnasium.make("CartPole-v1"))


def normalized_batch(num_envs):
    return gymnasium.vector.SyncVectorEnv([normalized_inside] * num_envs)


class Gamble(Giving):
    """Half of its episodes are won after 5 steps, and the others lost after 100."""

    def reset(self, *, seed=None, options=None):
        self.steps, self.wins = 0, seed % 2 == 0
        return self.seen, {}

    def step(self, action):
        self.steps += 1
        is_over = self.steps == (5 if self.wins else 100)
        return self.seen, float(is_over and self.wins), is_over, False, {"is_success": self.wins}


class Lives(gymnasium.Wrapper):
    """Ends an episode after every third step, and only resets the env when its game is over."""

    is_over = True

    def reset(self, **kwargs):
        self.left = 3
        if self.is_over:
            return self.env.reset(**kwargs)
        return self.env.step(0)[0], {}

    def step(self, action):
        seen, reward, terminated, truncated, info = self.env.step(action)
        self.is_over, self.left = terminated or truncated, self.left - 1
        return seen, reward, terminated or not self.left, truncated, info


class BaselinesLives(Lives):
    def __init__(self, env):
        super().__init__(env)
        self.was_real_done = True

    def step(self, action):
        result = super().step(action)
        self.was_real_done = self.is_over
        return result
