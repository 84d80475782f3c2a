"""Policies with no network. They choose for one observation at a time, in the env's own terms."""

import copy
import reprlib
from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete, Tuple

from ...contracts import MASK, Array, RunError, Space, Spaces, dtype_of, from_records, to_record
from ..policy import Actor, Policy


class BaselinePolicy(Policy):
    @abstractmethod
    def choose(self, observation: Any, noise: Array) -> Any:
        """An action as `env.step` takes it."""

    def actor(self, batch_size: int) -> Actor:
        seen, done = dtype_of(self.observation_space), dtype_of(self.action_space)

        def act(observations: Array, noise: Array) -> Array:
            given = (
                from_records(each, self.observation_space) for each in observations.astype(seen)
            )
            chosen = map(self.choose, given, noise)
            return np.array([to_record(each, done) for each in chosen], done)

        return act

    def to_env(self, actions: Array) -> Array:
        return actions


class RandomPolicy(BaselinePolicy):
    """Samples the action space, within any mask. It has no deterministic action."""

    def __init__(self, spaces: Spaces) -> None:
        super().__init__(spaces)
        self._space = copy.deepcopy(spaces.action)
        self._space.seed(0)

    def draw_noise(self, rng: np.random.Generator, steps: int) -> Array:
        """Seeds, in two halves that a float32 holds exactly."""
        return rng.integers(1, 2**16, (steps, 2)).astype(np.float32)

    def choose(self, observation: Any, noise: Array) -> Any:
        if noise.any():
            self._space.seed(int(noise[0]) << 16 | int(noise[1]))
        mask = observation.get(MASK) if isinstance(observation, Mapping) else None
        if isinstance(mask, Mapping | tuple):  # Its parts lie end to end.
            parts = mask.values() if isinstance(mask, Mapping) else mask
            mask = np.concatenate([np.ravel(each) for each in parts])
        return self._space.sample(None if mask is None else _mask_for(self._space, mask != 0))


def _mask_for(space: Space, allowed: Array) -> Any:
    """In the form that the space's `sample` takes."""
    match space:
        case Discrete():
            return allowed[: space.n].astype(np.int8)
        case MultiDiscrete() if space.nvec.ndim == 1:
            return tuple(np.split(allowed.astype(np.int8), space.nvec.cumsum()[:-1]))
        case Dict() if allowed.ndim == 2:  # A team's has a row for each agent.
            rows = zip(space.items(), allowed, strict=True)
            return {key: _mask_for(part, row) for (key, part), row in rows}
    return None


class ScriptedPolicy(BaselinePolicy):
    """A user's function. Like a learner's, its continuous actions are clipped to their bounds."""

    def __init__(self, spaces: Spaces, function: Callable[[Any], Any]) -> None:
        super().__init__(spaces)
        self._function = function

    def draw_noise(self, rng: np.random.Generator, steps: int) -> Array:
        return np.zeros((steps, 0), np.float32)

    def choose(self, observation: Any, noise: Array) -> Any:
        return _as_action(self._function(observation), self.action_space)


def _as_action(given: Any, space: Space) -> Any:
    if isinstance(space, Dict):
        if isinstance(given, Mapping) and given.keys() == space.keys():
            return {key: _as_action(given[key], part) for key, part in space.items()}
    elif isinstance(space, Tuple):
        if isinstance(given, tuple | list) and len(given) == len(space):
            return tuple(map(_as_action, given, space))
    elif (values := _numbers(given, space)) is not None:
        if isinstance(space, Box):
            values = values.clip(space.low, space.high)
        action = values.astype(space.dtype)
        if action.dtype.kind == "f" or ((action == values).all() and action in space):
            return action
    raise RunError(f"algo.policy: it returned {reprlib.repr(given)}, which is not in {space}.")


def _numbers(given: Any, space: Space) -> "Array | None":
    """A single number need not be in a list."""
    try:
        values = np.asarray(given)
    except ValueError:
        return None
    shape = space.shape or ()
    fits = values.shape == shape or {values.shape, shape} == {(), (1,)}
    is_valid = fits and values.dtype.kind in "biuf" and np.isfinite(values).all()
    return values.reshape(shape) if is_valid else None
