"""A policy: from raw observations to actions, with its normaliser and spaces inside."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete
from torch import Tensor, nn

from ..contracts import Array, ConfigError, Envs, Spaces, State, child_at, dtype_of, from_records
from .backend.acting import on_arrays
from .backend.compiler import Compiler
from .spaces import part_at, parts_of, spaces_fit, storage_dtype

# Takes a batch of observations and a batch of noise. Zero noise gives the deterministic action.
Actor = Callable[[Array, Array], Array]

_RNG = (
    np.random.default_rng()
)  # For the user's calls: training and evaluation bring their own noise.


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
        actions = self._act(observation, deterministic, is_batch=False)
        if isinstance(self.action_space, Discrete):
            return actions.item()
        return from_records(
            actions[0] if actions.dtype.names else actions[0, ...], self.action_space
        )

    def act_batch(self, observations: Any, deterministic: bool = True) -> Any:
        """The actions for a batch, both in NumPy as a Gymnasium vector env has them.

        A recurrent policy keeps a hidden state for each row, until `reset`.
        """
        actions = self._act(observations, deterministic, is_batch=True)
        return from_records(actions, self.action_space)

    def reset(self, ended: "Array | None" = None) -> None:
        """Reset the hidden state between episodes: all of it, or the rows where `ended` is true."""
        if ended is None:
            self._hidden_state = None
        elif self._hidden_state is not None:
            self._hidden_state[np.asarray(ended, bool)] = 0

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

    def fitted_to(self, spaces: Spaces) -> "Policy | None":
        """This policy for an env with these spaces, or None if it cannot play there."""
        own = Spaces(self.observation_space, self.action_space)
        return self if spaces_fit(own, spaces) else None

    def weights_from(self, other: "Policy") -> State | None:
        """The initial weights for `init_from`, or None if the other policy does not fit."""
        return dict(other.state_dict()) if repr(self) == repr(other) else None

    def _act(self, given: Any, deterministic: bool, is_batch: bool) -> Array:
        batch = self._as_batch(given, is_batch)
        if not (size := len(batch)):
            return np.zeros((0, *(self.action_space.shape or ())), dtype_of(self.action_space))
        noise = self.draw_noise(_RNG, size)
        if deterministic:
            noise[:] = 0
        if self._hidden_state is None or not self.hidden_state_size:
            self._hidden_state = self.initial_hidden_state(size)
        if len(self._hidden_state) != size:
            raise ValueError(
                f"the policy remembers {len(self._hidden_state)} episodes, and got observations "
                f"of {size}. Call reset() first."
            )
        actions = self.actor_with(self._hidden_state)(batch, noise)
        return self.to_env(actions).astype(dtype_of(self.action_space))

    def _as_batch(self, given: Any, is_batch: bool) -> Array:
        """With zeros for the parts that are not read, which a robot may not have."""
        space = self.observation_space
        parts = parts_of(space)
        read = {
            path: np.asarray(reduce(child_at, path, given))
            for path in [each for each in parts if not each or self.reads(each)] or parts
        }
        rows = next(iter(read.values())).shape[:1] if is_batch else ()
        batch = np.zeros((*(rows or [1]), *(space.shape or ())), storage_dtype(space))
        for path, values in read.items():
            shape = parts[path].shape or ()
            # A number will do for a part that holds only one.
            fits = values.shape == (*rows, *shape) or (
                path and (values.shape, shape) == (rows, (1,))
            )
            if not fits or (is_batch and not rows):
                what = "a batch of observations" if is_batch else "one observation"
                where = f" under {'/'.join(path)}" if path else ""
                raise ValueError(f"expected {what} of shape {shape}{where}, and got {values.shape}")
            part_at(path, batch)[...] = values.reshape(-1, *shape)
        return batch
