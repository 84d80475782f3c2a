"""Wrappers that change a Box observation, or the Box under `key` in a Dict."""

from collections import deque
from typing import Annotated, Any, SupportsFloat

import gymnasium
import numpy as np
from annotated_types import Ge, Le
from gymnasium.spaces import Box, Dict, flatdim, flatten
from gymnasium.wrappers import FilterObservation

from ...common.images import has_channels_first
from ...common.imports import suggest
from ...contracts import Array, NonNegative, derive_seed

_Env = gymnasium.Env[Any, Any]
_Steps = Annotated[int, Ge(1), Le(1000)]


class _BoxWrapper(gymnasium.Wrapper[Any, Any, Any, Any]):
    """A subclass starts afresh at each reset, so that an episode replays from its seed."""

    def __init__(self, env: _Env, key: str | None) -> None:
        super().__init__(env)
        space = env.observation_space
        if isinstance(space, Dict):
            key = key or "observation"
            if key not in space.spaces:
                raise ValueError(f"the observation has no {key}. Set key. {suggest(key, space)}")
            space = space[key]
        elif key:
            raise ValueError(f"the observation is no Dict, so it has no {key}. Leave out key")
        if not isinstance(space, Box):
            raise ValueError(f"it needs a Box, not {space}. Put FlattenObservation before it")
        self._key, self._box = key, space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        seen, info = self.env.reset(seed=seed, options=options)
        self._begin(self._part(seen), seed)
        return self._with_part(seen, self._show(self._part(seen))), info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        seen, reward, terminated, truncated, info = self.env.step(action)
        part = self._part(seen)
        self._advance(part, action, info)
        return self._with_part(seen, self._show(part)), reward, terminated, truncated, info

    def _begin(self, part: Array, seed: int | None) -> None:
        pass

    def _advance(self, part: Array, action: Any, info: dict[str, Any]) -> None:
        pass

    def _show(self, part: Array) -> Array:
        raise NotImplementedError

    def _declare(self, low: Array, high: Array, dtype: Any) -> None:
        box, whole = Box(low.astype(dtype), high.astype(dtype), dtype=dtype), self.observation_space
        if box.shape == self._box.shape and hasattr(self._box, "channels_first"):
            vars(box)["channels_first"] = self._box.channels_first
        is_dict = isinstance(whole, Dict)
        self.observation_space = Dict(self._with_part(whole, box)) if is_dict else box

    def _declare_unbounded(self, size: int) -> None:
        self._declare(np.full(size, -np.inf), np.full(size, np.inf), np.float32)

    def _part(self, seen: Any) -> Array:
        # A copy, because an env may write its next observation into the same array.
        return np.array(seen[self._key] if self._key else seen, self._box.dtype)

    def _with_part(self, whole: Any, part: Any) -> Any:
        return {**whole, self._key: part} if self._key else part


class FrameStack(_BoxWrapper):
    """The last `frames` observations, oldest first: vectors end to end, and images as channels.

    A small grid's new shape may not tell where its channels are, so by default its space says so.
    """

    def __init__(
        self, env: _Env, frames: _Steps = 4, key: str | None = None, declare_axis: bool = True
    ) -> None:
        super().__init__(env, key)
        shape = self._box.shape
        self._has_channels = len(shape) in (1, 3)
        self._axis = 0 if getattr(self._box, "channels_first", has_channels_first(shape)) else -1
        self._frames: deque[Array] = deque(maxlen=frames)
        self._count = frames
        low, high = (self._join([bound] * frames) for bound in (self._box.low, self._box.high))
        self._declare(low, high, self._box.dtype)
        if declare_axis and low.ndim == 3:
            whole: Any = self.observation_space
            (whole[self._key] if self._key else whole).channels_first = self._axis == 0

    def _begin(self, part: Array, seed: int | None) -> None:
        self._frames.extend([part] * self._count)

    def _advance(self, part: Array, action: Any, info: dict[str, Any]) -> None:
        self._frames.append(part)

    def _show(self, part: Array) -> Array:
        return self._join(list(self._frames))

    def _join(self, frames: list[Array]) -> Array:
        return np.concatenate(frames, self._axis) if self._has_channels else np.stack(frames, -1)


class History(_BoxWrapper):
    """The observation, the differences between the last `steps` ones, and the actions between them.

    Each list is newest first, and zero where it reaches back before the episode.
    """

    def __init__(
        self, env: _Env, steps: _Steps = 4, actions: bool = True, key: str | None = None
    ) -> None:
        super().__init__(env, key)
        self._seen = np.zeros((steps, flatdim(self._box)))
        self._actions = np.zeros((steps - 1 if actions else 0, flatdim(env.action_space)))
        self._declare_unbounded(self._seen.size + self._actions.size)

    def _begin(self, part: Array, seed: int | None) -> None:
        self._seen[:], self._actions[:] = part.ravel(), 0

    def _advance(self, part: Array, action: Any, info: dict[str, Any]) -> None:
        self._seen[1:], self._actions[1:] = self._seen[:-1], self._actions[:-1]
        self._seen[0] = part.ravel()
        self._actions[:1] = np.asarray(flatten(self.action_space, action))

    def _show(self, part: Array) -> Array:
        pieces = (part, self._seen[:-1] - self._seen[1:], self._actions)
        return np.concatenate(pieces, axis=None, dtype=np.float32)


class SelectFeatures(_BoxWrapper):
    """Keeps or drops features by their positions, from 0, along the last axis."""

    def __init__(
        self,
        env: _Env,
        keep: list[int] | None = None,
        drop: list[int] | None = None,
        key: str | None = None,
    ) -> None:
        super().__init__(env, key)
        if (keep is None) == (drop is None):
            raise ValueError("give either keep or drop")
        size = self._box.shape[-1]
        for position in keep or drop or ():
            if not -size <= position < size:
                raise ValueError(f"there is no feature {position}. They run from 0 to {size - 1}")
        self._kept = np.array(keep) if drop is None else np.delete(np.arange(size), drop)
        if not len(self._kept):
            raise ValueError("no feature is left")
        self._declare(self._show(self._box.low), self._show(self._box.high), self._box.dtype)

    def _show(self, part: Array) -> Array:
        return part[..., self._kept]


class ObservationNoise(_BoxWrapper):
    """Adds Gaussian noise, with one `std` or one for each feature. Integers stay in their range."""

    def __init__(
        self, env: _Env, std: NonNegative | list[NonNegative], key: str | None = None
    ) -> None:
        super().__init__(env, key)
        box = self._box
        if isinstance(std, list) and (len(std),) != box.shape[-1:]:
            raise ValueError(f"std has {len(std)} values, for an observation of shape {box.shape}")
        self._std = np.array(std)
        self._rng = np.random.default_rng()
        self._is_float = np.dtype(box.dtype).kind == "f"
        if self._is_float:
            self._declare(np.full(box.shape, -np.inf), np.full(box.shape, np.inf), box.dtype)

    def _begin(self, part: Array, seed: int | None) -> None:
        if seed is not None:
            self._rng = np.random.default_rng(derive_seed(seed, "noise", self._key or ""))

    def _show(self, part: Array) -> Array:
        noisy = part + self._std * self._rng.standard_normal(part.shape)
        if not self._is_float:
            noisy = noisy.round().clip(self._box.low, self._box.high)
        return np.asarray(noisy, part.dtype)


class DropKeys(FilterObservation[Any, Any, Any]):
    """Leaves some keys out of a Dict observation."""

    def __init__(self, env: _Env, keys: list[str]) -> None:
        if not isinstance(space := env.observation_space, Dict):
            raise ValueError(f"it needs a Dict, not {space}. For features, use SelectFeatures")
        for key in set(keys) - set(space):
            raise ValueError(f"the observation has no {key}. {suggest(key, space)}")
        super().__init__(env, [key for key in space if key not in keys])
