"""Lets a stored run or sweep run the code that it names, if it is the user's own or they say so."""

import contextlib
import functools
import logging
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...contracts import ConfigError
from ..config.overrides import override_line, parse_overrides
from ..config.yaml_files import Tree
from ..storage.run_folder import RunFolder
from ..storage.sweep_folder import Record, SweepFolder
from ..storage.upgrade.ownership import names_only_this_project, was_written_here
from .importing import importing_from
from .named import Code, code_in, import_paths
from .roots import find_roots
from .seals import Seal, is_mine, read_seal, write_seal
from .sources import (
    digest_sources,
    find_top,
    is_installed,
    is_library,
    read_sources,
    root_of,
    top_name,
)

log = logging.getLogger(__name__)
_say_once = functools.cache(log.info)

_WORD = "add --trust, or trust=True in Python"


class UntrustedError(ConfigError):
    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause} If you trust it, {_WORD}.")
        self.cause = cause


@dataclass(frozen=True)
class _Stored:
    """A run or a sweep, with the code and the import paths that it names."""

    folder: Path
    directory: str | None
    code: Code
    paths: list[str]
    # Whether it is known to be the user's own even without a seal.
    is_own: bool


def claim_config(folder: RunFolder, document: Tree, directory: str | None) -> None:
    """Mark what a run's config names as the user's own: before it is written, in case of a kill."""
    code = code_in(document)
    _claim(_Stored(folder.path, directory, code, import_paths(document, code), is_own=True))


def claim_sweep(sweep: SweepFolder, record: Record) -> None:
    _claim(_of_sweep(sweep, record, []))


def check_trust(folder: RunFolder, trust: bool, needed: Code) -> None:
    _check(_of_run(folder), needed, trust)


@contextlib.contextmanager
def code_of_run(
    folder: RunFolder, trust: bool, overrides: Sequence[str] = (), needed: Code | None = None
) -> Iterator[None]:
    """Within this, the run's own modules can be imported. `needed` is by default all it names."""
    stored = _of_run(folder)
    needed = stored.code if needed is None else needed
    _check(stored, needed, trust)
    with _importing(stored, import_paths(folder.read_config(), needed), trust, overrides):
        yield


@contextlib.contextmanager
def code_of_sweep(sweep: SweepFolder, trust: bool, overrides: Sequence[str]) -> Iterator[None]:
    record = sweep.read()
    # Also those that it does not list, as a later trial may be given one.
    places = {*(sweep.run_of(job).path for job in record.jobs), *sweep.path.glob("*/")}
    runs = [run for run in map(RunFolder, sorted(places)) if run.holds_run()]
    stored = _of_sweep(sweep, record, runs)
    for each in (stored, *map(_of_run, runs)):
        _check(each, each.code, trust)
    with _importing(stored, stored.paths, trust, overrides):
        yield


def _of_run(folder: RunFolder) -> _Stored:
    info, document = folder.read_info(), folder.read_config()
    code = code_in(document)
    is_own = was_written_here(folder.path, info) or names_only_this_project(folder.path, info, code)
    return _Stored(folder.path, info.get("directory"), code, import_paths(document, code), is_own)


def _of_sweep(sweep: SweepFolder, record: Record, runs: Sequence[RunFolder]) -> _Stored:
    trees = [job.config for job in record.jobs]
    if search := record.search:
        lines = [
            override_line(key, each)
            for key, values in search.config.space.items()
            for each in (values if isinstance(values, list) else [values.low])
        ]
        # Together, because one key may decide whether another is a module.
        trees.append(search.tree | {"space": _as_trees(lines)})
    trees += _as_trees(record.overrides)
    found = [(tree, code_in(tree)) for tree in trees]
    # A trial names what its search does.
    code = {(key.removeprefix("space."), text) for _, own in found for key, text in own}
    paths = sorted({path for tree, own in found for path in import_paths(tree, own)})
    # Many of submitit's values end up in a shell script.
    code |= {(f"hydra.launcher.{key}", str(each)) for key, each in (record.submitit or {}).items()}
    is_own = any(
        was_written_here(run.path, info) and info["directory"] == record.directory
        for run, info in ((run, run.read_info()) for run in runs)
        if run.path.resolve().is_relative_to(sweep.path.resolve())
    )
    return _Stored(sweep.path, record.directory, code, paths, is_own)


def _as_trees(overrides: Sequence[str]) -> list[Tree]:
    parsed = [each for each in parse_overrides(overrides) if not each.is_sweep_override()]
    return [{each.key_or_group: each.value()} for each in parsed]


def _claim(stored: _Stored) -> None:
    if not stored.code:
        return
    tops = filter(None, (find_top(each, sys.path) for each in read_sources(stored.paths, sys.path)))
    roots = list(dict.fromkeys(str(root_of(each)) for each in tops if not is_installed(each)))
    here = Path.cwd()
    is_in_project = not roots or any(Path(each).is_relative_to(here) for each in roots)
    seal = Seal(
        code=sorted(stored.code),
        directory=str(stored.directory),
        project=str(here) if is_in_project else roots[0],
        folder=str(stored.folder.resolve()),
        roots=roots,
        digest=digest_sources(stored.paths, sys.path),
    )
    write_seal(stored.folder, seal)


def _check(stored: _Stored, needed: Code, trust: bool) -> None:
    if trust or not needed:
        return
    seal = read_seal(stored.folder)
    if seal is None and stored.is_own:
        return
    if seal and is_mine(stored.folder, seal) and stored.directory in (None, seal.directory):
        needed = needed - set(seal.code)
    if needed:
        listed = ", ".join(f"{key}={text[:80]}" for key, text in sorted(needed)[:5])
        raise UntrustedError(
            f"{stored.folder} names code to run, and is not known to be your own: "
            f"{listed!r}{' and more' if len(needed) > 5 else ''}."
        )


@contextlib.contextmanager
def _importing(
    stored: _Stored, paths: Sequence[str], trust: bool, overrides: Sequence[str]
) -> Iterator[None]:
    roots, here = _roots_for(stored, paths, trust), Path.cwd()
    trees = _as_trees(overrides)
    typed = [path for tree in trees for path in import_paths(tree, code_in(tree))]
    # The user may stand in a stranger's folder, where any file could pose as a library.
    if typed or any(map(code_in, trees)):
        roots = list(dict.fromkeys([*roots, str(here)]))
    for name in sorted(set(map(top_name, paths))):
        own, other = find_top(name, [*roots, *sys.path]), find_top(name, [str(here)])
        if own and other and root_of(other) == here and own.resolve() != other.resolve():
            _say_once(f"Using the run's own {own}, and not {other}.")
    with importing_from(roots, [*paths, *typed]):
        yield


def _roots_for(stored: _Stored, needed: Sequence[str], trust: bool) -> list[str]:
    if not needed:
        return []
    folder, was = stored.folder.resolve(), stored.directory or str(Path.cwd())
    seal = read_seal(folder) or Seal([], was, was, str(folder), [str(folder / was)], None)
    if (roots := find_roots(folder, seal, stored.paths, trust)) is not None:
        return roots
    if all(is_library(each, sys.path) for each in needed):
        return []
    raise ConfigError(
        f"the run's own code ({', '.join(needed)}) is no longer in {', '.join(seal.roots)}, and "
        "the working directory has no copy of it. Run this where that code is now. To take other "
        f"code of that name, {_WORD}."
    )
