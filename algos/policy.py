"""A policy: from raw observations to actions, with its normaliser and spaces inside."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np
from torch import Tensor, nn

from ..contracts import Array, ConfigError, Envs, Spaces, State, dtype_of, from_records, to_record
from .backend.acting import on_arrays
from .backend.compiler import Compiler
from .spaces import parts_of, storage_dtype

# Takes a batch of observations and a batch of noise. Zero noise gives the deterministic action.
Actor = Callable[[Array, Array], Array]

_RNG = np.random.default_rng()  # For `act` alone: training and evaluation bring their own noise.


class Policy(nn.Module, ABC):
    """Calling it maps a batch of raw observations to the env's deterministic actions, in torch."""

    # How many numbers the policy carries from one step of an episode to the next.
    hidden_state_size = 0
    _hidden_state: "Array | None" = None
    # What `wrap` does. Only a policy that was loaded from a run knows.
    trained_wrappers: Callable[[Any], Any] | None = None

    def __init__(self, spaces: Spaces) -> None:
        super().__init__()
        self.observation_space = spaces.observation
        self.action_space = spaces.action
        self.compiler = Compiler(enabled=False)

    @abstractmethod
    def actor(self, batch_size: int) -> Actor:
        """The quickest function that acts for a batch. It holds until the weights next change."""

    @abstractmethod
    def draw_noise(self, rng: np.random.Generator, steps: int) -> Array:
        """One env's exploration noise for some steps."""

    @abstractmethod
    def to_env(self, actions: Array) -> Array:
        """A batch of the actor's actions in the env's own terms."""

    def reads(self, path: tuple[str, ...]) -> bool:
        """Whether the actions depend on a part of the observation, named as in `parts_of`."""
        return True

    def wrap(self, env: Any) -> Any:
        """A bare env inside the run's `env.wrappers`, which have their trained state, frozen."""
        if self.trained_wrappers is None:
            raise ConfigError("only a policy from load_policy knows its run's wrappers.")
        return self.trained_wrappers(env)

    def act(self, observation: Any, deterministic: bool = True) -> Any:
        """The action for one unnormalised observation, as `env.step` accepts it."""
        layout = storage_dtype(self.observation_space)
        if layout.names and isinstance(observation, Mapping):
            read = list(filter(self.reads, parts_of(self.observation_space)))
            observation = _completed(observation, layout, read)
        batch = np.array([to_record(observation, layout)], layout)
        if batch.shape[1:] != (shape := self.observation_space.shape or ()):
            raise ValueError(
                f"expected one observation of shape {shape}, and got {batch.shape[1:]}"
            )
        noise = self.draw_noise(_RNG, 1)
        if deterministic:
            noise[:] = 0
        actions = self.to_env(self._own_actor(batch, noise)).astype(dtype_of(self.action_space))
        return actions[0].item() if isinstance(actions[0], np.integer) else from_records(actions[0])

    def reset(self) -> None:
        """Reset the hidden state. Call it between episodes."""
        self._hidden_state = None

    def initial_hidden_state(self, batch_size: int) -> Array:
        """Zeros, a row for each env. Zeroing a row again starts a new episode there."""
        return np.zeros((batch_size, self.hidden_state_size), np.float32)

    def actor_with(self, hidden_state: Array) -> Actor:
        """An actor for as many envs as `hidden_state` has rows, which it updates in place."""
        return self.actor(len(hidden_state))

    def on_arrays(
        self, function: Callable[..., Tensor], batch_size: int, name: object
    ) -> Callable[..., Array]:
        """A function of its networks, for acting: from arrays to an array, and compiled."""
        return on_arrays(function, self, self.compiler, batch_size, name)

    def evaluation_options(self, seed: int) -> dict[str, Any] | None:
        """The reset options of the evaluation episode that has this seed."""
        return None

    def adapted(self, envs: Envs, seeds: Sequence[int]) -> "Policy | None":
        """A meta-learner's policy after practice for an evaluation episode in each env."""
        return None

    def weights_from(self, other: "Policy") -> State | None:
        """The initial weights for `init_from`, or None if the other policy does not fit."""
        return dict(other.state_dict()) if repr(self) == repr(other) else None

    def _own_actor(self, observations: Array, noise: Array) -> Array:
        if self._hidden_state is None:
            self._hidden_state = self.initial_hidden_state(1)
        return self.actor_with(self._hidden_state)(observations, noise)


def _completed(given: Any, layout: np.dtype[Any], read: Collection[tuple[str, ...]]) -> Any:
    """An observation with zeros for the parts that are not read, which a robot may not have."""
    if not read:
        return np.zeros((), layout)
    if not layout.names:
        return given
    below = {key: [path[1:] for path in read if path[0] == key] for key in layout.names}
    return {
        key: _completed(given[key] if paths else None, layout[key], paths)
        for key, paths in below.items()
    }
