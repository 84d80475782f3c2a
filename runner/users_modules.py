"""Lets import paths name the user's own modules."""

import contextlib
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import ModuleType

from .sources import find_top, is_installed, read_sources, top_name


def find_users_modules(_: object = None) -> None:
    """Those of a new run are in the working directory."""
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.insert(0, here)


@contextlib.contextmanager
def importing_from(roots: Sequence[str], paths: Sequence[str]) -> Iterator[None]:
    """Within this, some import paths lead into `roots`, whatever else goes by their names.

    Afterwards the namesakes have their names back, and the roots come last on the import path.
    """
    ours, theirs = [*roots, *sys.path], [*sys.path, str(Path.cwd())]
    places = {name: find_top(name, ours) for name in map(top_name, read_sources(paths, ours))}
    contested = {
        name
        for name, place in places.items()
        if place and not is_installed(place) and _has_namesake(name, place, theirs)
    }
    namesakes = _take_out(contested)
    registry = getattr(sys.modules.get("gymnasium"), "registry", {})
    registered = dict(registry) if contested else {}
    sys.path[:0] = roots
    try:
        yield
    finally:
        for root in roots:
            sys.path.remove(root)
        sys.path.extend(root for root in roots if root not in sys.path)
        _take_out(contested)
        sys.modules.update(namesakes)
        registry.update(registered)


def _has_namesake(name: str, place: Path, path: Sequence[str]) -> bool:
    if module := sys.modules.get(name):
        other = getattr(module, "__file__", None) or next(iter(getattr(module, "__path__", ())), "")
    else:
        other = find_top(name, path) or place
    return Path(other).resolve() != place.resolve()


def _take_out(names: set[str]) -> dict[str, ModuleType]:
    return {each: sys.modules.pop(each) for each in list(sys.modules) if top_name(each) in names}
