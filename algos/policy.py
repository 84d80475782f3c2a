"""A policy: from raw observations to actions, with its normaliser and spaces inside."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from torch import nn

from ..contracts import Array, Spaces
from .spaces import storage_dtype

# Takes a batch of observations and a batch of noise. Zero noise gives the likeliest action.
Actor = Callable[[Array, Array], Array]

_RNG = np.random.default_rng()  # For `act` alone: training and evaluation bring their own noise.


class Policy(nn.Module, ABC):
    """Calling it maps a batch of raw observations to the env's deterministic actions, in torch."""

    def __init__(self, spaces: Spaces) -> None:
        super().__init__()
        self.observation_space = spaces.observation
        self.action_space = spaces.action

    @abstractmethod
    def actor(self, batch_size: int) -> Actor:
        """The quickest way to act. It holds until the weights next change."""

    @abstractmethod
    def draw_noise(self, rng: np.random.Generator, steps: int) -> Array:
        """One env's exploration noise for some steps."""

    @abstractmethod
    def to_env(self, actions: Array) -> Array:
        """A batch of the actor's actions in the env's own terms."""

    def act(self, observation: Any, deterministic: bool = True) -> Any:
        """The action for one unnormalised observation, as `env.step` accepts it."""
        batch = np.array(observation, storage_dtype(self.observation_space))[None]
        if batch.shape[1:] != self.observation_space.shape:
            raise ValueError(
                f"expected one observation of shape {self.observation_space.shape}, "
                f"and got {batch.shape[1:]}"
            )
        noise = self.draw_noise(_RNG, 1)
        if deterministic:
            noise[:] = 0
        action = self.to_env(self.actor(1)(batch, noise))[0].astype(self.action_space.dtype)
        return action.item() if isinstance(action, np.integer) else action

    def reset(self) -> None:
        """Forget the episode so far. Call it between episodes."""
