"""Lets a stored run or sweep run the code that it names, if it is the user's own or they say so."""

from __future__ import annotations

import contextlib
import dataclasses
import logging
import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ..contracts import ConfigError
from .config.overrides import parse_overrides
from .config.yaml_files import Tree
from .run_folder import RunFolder
from .seals import Seal, is_mine, read_seal, write_seal
from .sources import digest_sources, find_top, is_installed, root_of, top_name
from .stored_code import Code, code_in, import_paths
from .upgrade.ownership import was_written_here
from .users_modules import importing_from

if TYPE_CHECKING:
    from .sweeps.folder import Record, SweepFolder

log = logging.getLogger(__name__)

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
    written_here: bool


def claim_run(folder: RunFolder) -> None:
    """Mark what config.yaml now names as the user's own. Call it whenever that is written."""
    _claim(_of_run(folder))


def claim_sweep(sweep: SweepFolder, record: Record) -> None:
    _claim(_of_sweep(sweep, record, []))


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
    runs = [_of_run(run) for run in map(sweep.run_of, record.jobs) if run.holds_run()]
    stored = _of_sweep(sweep, record, runs)
    for each in (stored, *runs):
        _check(each, each.code, trust)
    with _importing(stored, stored.paths, trust, overrides):
        yield


def _of_run(folder: RunFolder) -> _Stored:
    info, document = folder.read_info(), folder.read_config()
    code = code_in(document)
    paths, written_here = import_paths(document, code), was_written_here(folder.path, info)
    return _Stored(folder.path, info.get("directory"), code, paths, written_here)


def _of_sweep(sweep: SweepFolder, record: Record, runs: Sequence[_Stored]) -> _Stored:
    trees = [job.config for job in record.jobs]
    if search := record.search:
        # Together, because one key may decide whether another is a module.
        trees.append(search.tree | {"space": dataclasses.asdict(search.config)["space"]})
    trees += _as_trees(record.overrides)
    found = [(tree, code_in(tree)) for tree in trees]
    # A trial names what its search does.
    code = {(key.removeprefix("space."), text) for _, own in found for key, text in own}
    paths = sorted({path for tree, own in found for path in import_paths(tree, own)})
    # Many of submitit's values end up in a shell script.
    code |= {(f"hydra.launcher.{key}", str(each)) for key, each in (record.submitit or {}).items()}
    written_here = any(run.written_here and run.directory == record.directory for run in runs)
    return _Stored(sweep.path, record.directory, code, paths, written_here)


def _as_trees(overrides: Sequence[str]) -> list[Tree]:
    parsed = [each for each in parse_overrides(overrides) if not each.is_sweep_override()]
    return [{each.key_or_group: each.value()} for each in parsed]


def _claim(stored: _Stored) -> None:
    if not stored.code:
        return
    tops = filter(None, (find_top(each, sys.path) for each in stored.paths))
    roots = list(dict.fromkeys(str(root_of(each)) for each in tops if not is_installed(each)))
    seal = Seal(
        code=sorted(stored.code),
        directory=str(stored.directory),
        project=str(Path.cwd()),
        folder=str(stored.folder.resolve()),
        roots=roots,
        digest=digest_sources(stored.paths, sys.path),
    )
    write_seal(stored.folder, seal)


def _check(stored: _Stored, needed: Code, trust: bool) -> None:
    if trust or not needed:
        return
    seal = read_seal(stored.folder)
    if seal is None and stored.written_here:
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
    roots, here = _find_roots(stored, trust) if paths else [], Path.cwd()
    trees = _as_trees(overrides)
    typed = [path for tree in trees for path in import_paths(tree, code_in(tree))]
    # The user may stand in a stranger's folder, where any file could pose as a library.
    if typed or any(map(code_in, trees)):
        roots = list(dict.fromkeys([*roots, str(here)]))
    for name in sorted(set(map(top_name, paths))):
        own, other = find_top(name, [*roots, *sys.path]), find_top(name, [str(here)])
        if own and other and root_of(other) == here and own.resolve() != other.resolve():
            log.info("Using the run's own %s, and not the one in the working directory.", own)
    with importing_from(roots, [*paths, *typed]):
        yield


def _find_roots(stored: _Stored, trust: bool) -> list[str]:
    """Where the modules are now: where they were, or else where they have been moved to."""
    here, folder = Path.cwd(), stored.folder.resolve()
    was = stored.directory or str(here)
    seal = read_seal(folder) or Seal([], was, was, str(folder), [str(folder / was)], None)
    if not seal.roots:
        return []

    def moved_to(project: Path) -> list[str]:
        inside = {each for each in seal.roots if Path(each).is_relative_to(seal.project)}
        return [
            str(project / Path(each).relative_to(seal.project)) if each in inside else each
            for each in seal.roots
        ]

    def holds(roots: list[str]) -> bool:
        tops = [find_top(each, [*roots, *sys.path]) for each in stored.paths]
        return any(each and str(root_of(each)) in roots for each in tops)

    def is_same(roots: list[str]) -> bool:
        digest = digest_sources(stored.paths, [*roots, *sys.path])
        return seal.digest == digest and (not roots or holds(roots))

    # The project, if it was moved together with the folder.
    around = (folder / os.path.relpath(seal.project, seal.folder)).resolve()
    local = [] if here.is_relative_to(folder) else [moved_to(here)]
    for roots in (seal.roots, *local):
        if is_same(roots):
            return roots
    if holds(seal.roots):
        return seal.roots
    for roots in (moved_to(around), []):
        if is_same(roots):
            return roots
    others = [[str(folder)], moved_to(around), moved_to(here), [str(here)]]
    if not trust:
        others = local if here == around or seal.digest is None else []
    if trust or seal.digest is None or any(map(holds, others)):
        return next(filter(holds, others), [])
    raise ConfigError(
        f"the run's own code ({', '.join(stored.paths)}) is no longer in {', '.join(seal.roots)}, "
        "and the working directory has no copy of it. Run this where that code is now. To take "
        f"other code of that name, {_WORD}."
    )
