"""The spaces of a run that has no env, and a table's columns as the parts of given ones."""

import json
import math
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete

from ...algos.data.dataset_checks import Arrays, UnfitError
from ...algos.spaces import parts_of
from ...contracts import Array, ConfigError, Space, Spaces
from ..config.data_schema import DataConfig
from ..storage.space_states import space_from_state, space_to_state
from .contents import Contents

_MOST_CHOICES = 20  # Whole numbers in a wider range are taken for amounts.
_MOST_CLASSES = 4096


def spaces_to_json(spaces: Spaces) -> str:
    states = {name: space_to_state(space) for name, space in vars(spaces).items()}
    return json.dumps(states, default=lambda x: {"dtype": str(x.dtype), "values": x.tolist()})


def spaces_from_json(text: str) -> Spaces:
    def revived(found: dict[str, Any]) -> Any:
        return np.array(found["values"], found["dtype"]) if "dtype" in found else found

    try:
        states = json.loads(text, object_hook=revived)
        return Spaces(**{name: space_from_state(state) for name, state in states.items()})
    except (AssertionError, AttributeError, LookupError, TypeError, ValueError):
        raise UnfitError("holds `spaces` that `drillbook record` did not write.") from None


def spaces_in(contents: Contents, config: DataConfig) -> Spaces:
    """Those that the file declares, or else the least that hold its values."""
    arrays, declared = contents.arrays, contents.spaces
    if declared and not config.shapes_actions:
        return declared
    if "actions" not in arrays:
        raise UnfitError("holds no array `actions`.")
    # A table has no types to go by.
    action = _action_space(arrays["actions"], config, by_values=bool(contents.columns))
    return Spaces(declared.observation if declared else _observation_space(arrays), action)


def dealt_to_parts(arrays: Arrays, spaces: Spaces) -> Arrays:
    """A table's columns fill the parts of each space in their order."""
    dealt = dict(arrays)
    for name, space in (("observations", spaces.observation), ("actions", spaces.action)):
        parts, columns, first = parts_of(space), dealt.pop(name), 0
        if (width := sum(math.prod(each.shape or ()) for each in parts.values())) != len(columns.T):
            raise UnfitError(
                f"has {len(columns.T)} numbers a row in data.{name}, and the env's {space} has "
                f"{width}."
            )
        for path, part in parts.items():
            own = columns[:, first : (first := first + math.prod(part.shape or ()))]
            dealt["/".join((name, *path))] = own.reshape(len(own), *(part.shape or ()))
    return dealt


def _observation_space(arrays: Arrays, name: str = "observations") -> Space:
    if name not in arrays:
        below = (each.removeprefix(f"{name}/") for each in arrays if each.startswith(f"{name}/"))
        if not (keys := sorted({each.partition("/")[0] for each in below})):
            raise UnfitError("holds no observations.")
        return Dict([(key, _observation_space(arrays, f"{name}/{key}")) for key in keys])
    values = arrays[name]
    if values.dtype == np.uint8 and values.ndim > 2:
        return Box(0, 255, values.shape[1:], np.uint8)
    if values.dtype.kind != "f" and values.ndim == 1:
        low, high = min(int(values.min()), 0), int(values.max())
        if high - low < _MOST_CLASSES:
            return Discrete(high - low + 1, start=low)
    return Box(-np.inf, np.inf, values.shape[1:] or (1,))


def _action_space(actions: Array, config: DataConfig, by_values: bool) -> Space:
    actions = actions.reshape(len(actions), *(actions.shape[1:] or (1,)))
    low = _bound(config.action_low, actions.min(0), "data.action_low")
    high = _bound(config.action_high, actions.max(0), "data.action_high")
    if (low > high).any():
        raise ConfigError(f"{low.tolist()} is above {high.tolist()}.", "data.action_low")
    has_fractions = any((each % 1).any() for each in (low, high, actions))
    is_whole = not has_fractions and (by_values or actions.dtype.kind != "f")
    counts = (high - low + 1).astype(int)
    is_discrete = is_whole and counts.max() <= _MOST_CHOICES
    if not (is_discrete if config.discrete is None else config.discrete):
        kind = np.int64 if is_whole and config.discrete is None else np.float32
        return Box(low.astype(kind), high.astype(kind), dtype=kind)
    if has_fractions or counts.max() > _MOST_CLASSES:
        raise ConfigError(
            f"choices are whole numbers in a range of up to {_MOST_CLASSES:,}, and these actions "
            "are not. Number them, or leave this out.",
            "data.discrete",
        )
    if counts.size > 1:
        return MultiDiscrete(counts, start=low.astype(int))
    return Discrete(counts.item(), start=int(low.item()))


def _bound(given: float | list[float] | None, found: Array, key: str) -> Array:
    if isinstance(given, list) and len(given) != found.size:
        raise ConfigError(f"it lists {len(given)}, and an action has {found.size} numbers.", key)
    return np.resize(np.asarray(found if given is None else given, float), found.shape)
