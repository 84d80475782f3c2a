"""What the off-policy learners' policies share. A policy holds all that is trained."""

import math
from abc import abstractmethod
from collections.abc import Iterable
from typing import Any

import numpy as np
from torch import Tensor, nn

from ...contracts import Array, Communicator, Spaces
from ..backend.acting import Forward
from ..networks.context import ForwardContext, run
from ..networks.inputs import make_input, reads, update_normalizers
from ..policy import Actor, Policy
from .config import OffPolicyConfig


class ReplayPolicy(Policy):
    """Its networks take the features `input(observations)`, which may be a list of tensors.

    A step's noise is a coin, a uniform action for when the coin says so, and `own_noise` normals.
    """

    # The dtype, with its shape, of the actor's actions, as replay keeps them.
    action_layout: np.dtype[Any]
    own_noise = 0

    def __init__(self, config: OffPolicyConfig, spaces: Spaces) -> None:
        super().__init__(spaces)
        clip = config.observation_clip if config.normalize_observations else None
        self.input = make_input(spaces.observation, config.network, clip)
        self._epsilon = config.epsilon

    @abstractmethod
    def own_actor(self, batch_size: int) -> Actor:
        """The network's choice, given `own_noise` normals."""

    @abstractmethod
    def uniform_actions(self, rng: np.random.Generator, steps: int) -> Array: ...

    def drawn_actions(self, observations: Array, draws: Array) -> Array:
        """The actions that rows of `uniform_actions` stand for, on these observations."""
        return draws.reshape(-1, *self.action_layout.shape)

    def actor(self, batch_size: int) -> Actor:
        return self.with_uniform_actions(self.own_actor(batch_size), self._epsilon)

    def reads(self, path: tuple[str, ...]) -> bool:
        return reads(self.input, path)

    def draw_noise(self, rng: np.random.Generator, steps: int) -> Array:
        coins, uniform = rng.random(steps), self.uniform_actions(rng, steps)
        normals = rng.standard_normal((steps, self.own_noise))
        return np.column_stack([coins, uniform, normals]).astype(np.float32)

    def with_uniform_actions(self, own: Actor, epsilon: float) -> Actor:
        """`own` gets the noise behind the uniform action. A coin of 0 never picks that."""
        split = 1 + math.prod(self.action_layout.shape)

        def act(observations: Array, noise: Array) -> Array:
            actions = own(observations, noise[:, split:])
            if epsilon and (picked := noise[:, 0] > 1 - epsilon).any():
                actions[picked] = self.drawn_actions(observations[picked], noise[picked, 1:split])
            return actions

        return act

    def array_function(self, layers: Iterable[nn.Module], batch_size: int) -> Forward:
        """From raw observations, through `input` and some layers."""
        chain = (*self.input, *layers)
        return self.on_arrays(lambda x: run(chain, x, ForwardContext(x)), batch_size, chain)

    def update_normalizers(
        self, observations: Tensor, comm: Communicator, smallest_std: float | None
    ) -> None:
        update_normalizers(self.input, observations, comm, smallest_std)
