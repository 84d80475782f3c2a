"""Finds the modules of a stored run: where they were, or where they have been moved to."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from .seals import Seal
from .sources import digest_sources, find_top, root_of


def find_roots(folder: Path, seal: Seal, paths: Sequence[str], trust: bool) -> list[str] | None:
    """Entries for the import path, or None if they are lost and a namesake may not stand in."""

    def holds(roots: list[str]) -> bool:
        tops = [find_top(each, [*roots, *sys.path]) for each in paths]
        return any(each and str(root_of(each)) in roots for each in tops)

    def is_same(roots: list[str]) -> bool:
        digest = digest_sources(paths, [*roots, *sys.path])
        return seal.digest == digest and (not roots or holds(roots))

    if not seal.roots:
        return []
    here = Path.cwd()
    # The project, if it was moved together with the folder.
    around = (folder / os.path.relpath(seal.project, seal.folder)).resolve()
    # Whoever had the folder in between may have put modules into it.
    local = [] if here.is_relative_to(folder) else [_moved_to(here, seal)]
    for roots in (seal.roots, *local):
        if is_same(roots):
            return roots
    if holds(seal.roots):
        return seal.roots
    for roots in (_moved_to(around, seal), []):
        if is_same(roots):
            return roots
    if trust:
        others = [[str(folder)], _moved_to(around, seal), _moved_to(here, seal), [str(here)]]
        return next(filter(holds, others), [])
    if seal.digest is None:  # Nothing tells the run's own from a namesake.
        return next(filter(holds, local), [])
    return next(filter(holds, local), None) if here == around else None


def _moved_to(project: Path, seal: Seal) -> list[str]:
    return [
        str(project / root.relative_to(seal.project) if root.is_relative_to(seal.project) else root)
        for root in map(Path, seal.roots)
    ]
