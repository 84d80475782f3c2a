"""Lets import paths name the user's own modules."""

import contextlib
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import ModuleType

from .sources import find_top, is_installed, read_sources, top_name


def find_users_modules() -> None:
    """Those of a new run are in the working directory."""
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.insert(0, here)


@contextlib.contextmanager
def importing_from(roots: Sequence[str], paths: Sequence[str]) -> Iterator[None]:
    """Within this, some import paths lead into `roots`, whatever else goes by their names.

    Afterwards the namesakes have their names back, and the roots come last on the import path.
    """
    ours = [*roots, *sys.path]
    places = {name: find_top(name, ours) for name in map(top_name, read_sources(paths, ours))}
    contested = {
        name
        for name, place in places.items()
        if place and not is_installed(place) and _has_namesake(name, place)
    }
    namesakes = _take_out(contested)
    registry = getattr(sys.modules.get("gymnasium"), "registry", {})
    registered = dict(registry) if contested else {}
    before, sys.path[:] = list(sys.path), ours
    try:
        yield
    finally:
        sys.path[:] = dict.fromkeys([*before, *sys.path])
        _take_out(contested)
        sys.modules.update(namesakes)
        registry.update(registered)


def _has_namesake(name: str, place: Path) -> bool:
    if module := sys.modules.get(name):
        other = getattr(module, "__file__", None) or next(iter(getattr(module, "__path__", ())), "")
        return Path(other).resolve() != place.resolve()
    others = (find_top(name, path) for path in (sys.path, [str(Path.cwd())]))
    return any(each and each.resolve() != place.resolve() for each in others)


def _take_out(names: set[str]) -> dict[str, ModuleType]:
    return {each: sys.modules.pop(each) for each in list(sys.modules) if top_name(each) in names}
