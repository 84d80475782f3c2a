"""Names groups of runs by just enough of what differs between their configs."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePath
from typing import Any

from .history import is_digest, shown

Config = Mapping[str, Any]


def differing_keys(configs: Sequence[Config]) -> list[str]:
    keys = dict.fromkeys(key for config in configs for key in config)
    return [key for key in keys if count_variants(configs, [key]) > 1]


def namesakes(titles: Sequence[str], configs: Sequence[Config]) -> dict[str, list[Config]]:
    by_title = defaultdict(list)
    for title, config in zip(titles, configs, strict=True):
        by_title[title].append(config)
    return by_title


def telling_keys(*groups: Sequence[Config]) -> list[str]:
    """Few keys, which tell apart the configs within each group."""
    configs = [config for group in groups for config in group]

    def variants(keys: Sequence[str]) -> list[int]:
        return [count_variants(group, keys) for group in groups]

    def vagueness(key: str) -> tuple[bool, ...]:
        return (
            key != "use_recipes",
            # A value that follows from the group, as a recipe's does, names nothing in another.
            count_variants(configs, [key]) > max(variants([key])),
            is_digest(key),
            # What turns an option off says more than the settings of that option.
            all(config.get(key, 1) not in (0, None, "none") for config in configs),
        )

    keys: list[str] = []
    differing = {key for group in groups for key in differing_keys(group)}
    for key in sorted(sorted(differing), key=vagueness):
        if variants([*keys, key]) != variants(keys):
            keys.append(key)
    return keys


def labelled(
    titles: Sequence[str], configs: Sequence[Config], keys: Mapping[str, Sequence[str]]
) -> list[str]:
    """Each title, with `key=value` for the keys that are given for it."""
    prefixes = {
        key: shared_folder([config.get(key) for config in configs])
        for key in set().union(*keys.values())
    }
    labels: list[str] = []
    for title, config in zip(titles, configs, strict=True):
        values = (
            f"{_short(key)}={shown(config[key]).removeprefix(prefixes[key])}"
            for key in keys[title]
            if key in config
        )
        label = " ".join([title, *values])
        while label in labels:  # The number 1 and the text "1" are shown alike.
            label += "′"
        labels.append(label)
    return labels


def count_variants(configs: Iterable[Config], keys: Sequence[str]) -> int:
    return len({identity({k: config[k] for k in keys if k in config}) for config in configs})


def identity(value: Any) -> object:
    """A hashable twin, in which 1e6 equals 1000000, and NaN equals NaN."""
    if isinstance(value, Mapping):
        return frozenset((k, identity(v)) for k, v in value.items())
    if isinstance(value, list):
        return tuple(map(identity, value))
    if isinstance(value, bool):  # Which Python takes for 0 or 1.
        return (bool, value)
    return value if value == value else "nan"


def shared_folder(values: Sequence[Any]) -> str:
    """How all those of the values begin that are absolute paths."""
    paths = [value for value in values if isinstance(value, str) and value.startswith("/")]
    return f"{os.path.commonpath([PurePath(path).parent for path in paths])}/" if paths else ""


def _short(key: str) -> str:
    return key.removeprefix("algo.").removeprefix("env.").removeprefix("kwargs.")
