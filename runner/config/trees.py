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


def depth(tree: Any) -> int:
    if not isinstance(tree, dict | list):
        return 0
    return 1 + max(map(depth, tree.values() if isinstance(tree, dict) else tree), default=0)


def dotted(path: Sequence[Any]) -> str:
    return ".".join(map(str, path))


def flat(tree: Any) -> dict[str, Any]:
    return {dotted(path): value for path, value in leaves(tree).items()}


def merged(weak: dict[str, Any], strong: dict[str, Any]) -> dict[str, Any]:
    """Mappings merge key by key at any depth. Any other value of `strong` replaces the weak."""
    both = [k for k in strong if isinstance(strong[k], dict) and isinstance(weak.get(k), dict)]
    return weak | strong | {key: merged(weak[key], strong[key]) for key in both}
