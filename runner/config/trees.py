"""Nested config values, by their paths and their dotted keys."""

from collections.abc import Sequence
from typing import Any


def leaves(tree: Any, path: tuple[Any, ...] = ()) -> dict[tuple[Any, ...], Any]:
    """Every value by its path. A list counts as one value."""
    if not isinstance(tree, dict):
        return {path: tree}
    return {
        at: leaf for key, value in tree.items() for at, leaf in leaves(value, (*path, key)).items()
    }


def dotted(path: Sequence[Any]) -> str:
    return ".".join(map(str, path))


def flat(tree: Any) -> dict[str, Any]:
    return {dotted(path): value for path, value in leaves(tree).items()}
