"""Nested config values, by their paths and their dotted keys."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

Keys = tuple[Any, ...]

ENV_NAMES = ("id", "entry_point")


def leaves(tree: Any, path: Keys = ()) -> dict[Keys, Any]:
    """Every value by its path. A list counts as one value."""
    if not isinstance(tree, dict):
        return {path: tree}
    return {
        at: leaf for key, value in tree.items() for at, leaf in leaves(value, (*path, key)).items()
    }


def scalars(tree: Any, path: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    """Every value with its path, also those inside lists."""
    if not isinstance(tree, dict | list | tuple):
        yield path, tree
        return
    for key, each in tree.items() if isinstance(tree, dict) else enumerate(tree):
        yield from scalars(each, (*path, key))


def depth(tree: Any) -> int:
    if not isinstance(tree, dict | list):
        return 0
    return 1 + max(map(depth, tree.values() if isinstance(tree, dict) else tree), default=0)


def dotted(path: Sequence[Any]) -> str:
    return ".".join(map(str, path))


def flat(tree: Any) -> dict[str, Any]:
    return {dotted(path): value for path, value in leaves(tree).items()}


def is_below(key: str, sections: Iterable[str]) -> bool:
    """Whether a dotted key is one of these, or lies within one."""
    return any(key == section or key.startswith(f"{section}.") for section in sections)


def merged(weak: dict[str, Any], strong: dict[str, Any]) -> dict[str, Any]:
    """Mappings merge key by key at any depth. Any other value of `strong` replaces the weak."""
    both = [k for k in strong if isinstance(strong[k], dict) and isinstance(weak.get(k), dict)]
    return weak | strong | {key: merged(weak[key], strong[key]) for key in both}


def without(tree: Any, path: Sequence[Any]) -> Any:
    if not (isinstance(tree, dict) and path[0] in tree):
        return tree
    others = {key: value for key, value in tree.items() if key != path[0]}
    return tree | {path[0]: without(tree[path[0]], path[1:])} if path[1:] else others


def with_one_env(before: dict[str, Any], after: dict[str, Any]) -> dict[str, Any]:
    """Where a stronger layer has named the env, the weaker's other kind of name goes."""
    old, new = before.get("env"), after.get("env")
    if not (isinstance(old, dict) and isinstance(new, dict) and all(map(new.get, ENV_NAMES))):
        return after
    kept = [key for key in ENV_NAMES if new[key] == old.get(key)]
    return after | {"env": new | {kept[0]: None}} if len(kept) == 1 else after
