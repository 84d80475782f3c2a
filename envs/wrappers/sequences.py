"""Gives observations of varying length a fixed size."""

from typing import Annotated, Any

import gymnasium
import numpy as np
from annotated_types import Ge, Le
from gymnasium.spaces import Box, Dict, MultiBinary, Sequence, Tuple, flatten, flatten_space

from ...contracts import RunError, Space


class PadSequences(gymnasium.ObservationWrapper[Any, Any, Any]):
    """Each `Sequence` becomes `length` flattened `items`, and flags for which are `present`."""

    def __init__(
        self, env: gymnasium.Env[Any, Any], length: Annotated[int, Ge(1), Le(100_000)]
    ) -> None:
        super().__init__(env)
        self._length = length
        self.observation_space = self._declared(env.observation_space)
        if self.observation_space == env.observation_space:
            raise ValueError(f"there is no Sequence in {env.observation_space}. Leave it out")

    def observation(self, observation: Any) -> Any:
        return self._padded(observation, self.env.observation_space, self.observation_space)

    def _declared(self, space: Space) -> Space:
        match space:
            case Dict():
                return Dict([(key, self._declared(part)) for key, part in space.items()])
            case Tuple():
                return Tuple(map(self._declared, space))
            case Sequence():
                if not isinstance(item := flatten_space(space.feature_space), Box):
                    raise ValueError(f"the items of {space} make no array")
                bounds = np.minimum(item.low, 0), np.maximum(item.high, 0)
                low, high = (np.tile(each, (self._length, 1)) for each in bounds)
                items = Box(low.astype(item.dtype), high.astype(item.dtype), dtype=item.dtype)
                return Dict(items=items, present=MultiBinary(self._length))
        return space

    def _padded(self, value: Any, space: Space, declared: Any) -> Any:
        match space:
            case Dict():
                return {k: self._padded(value[k], part, declared[k]) for k, part in space.items()}
            case Tuple():
                return tuple(map(self._padded, value, space, declared))
            case Sequence():
                items = np.zeros(declared["items"].shape, declared["items"].dtype)
                given = np.asarray(flatten(space, value)).reshape(-1, items.shape[1])
                if len(given) > self._length:
                    raise RunError(
                        f"PadSequences: the env gave {len(given)} items, and length is "
                        f"{self._length}. Raise it, in a new run."
                    )
                items[: len(given)] = given
                present = np.arange(self._length) < len(given)
                return {"items": items, "present": present.astype(np.int8)}
        return value
