"""Reads the files that define a job's env, wrappers and algorithm, without running any."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...algos.config import component_target
from ...contracts import keys_of
from ...envs.wrappers import SHORT_NAMES
from ..config.registry import BUILT_IN
from ..config.schema import RunConfig
from ..config.yaml_files import Tree
from ..user_code.named import code_in, import_paths, within
from ..user_code.sources import digest_sources, read_sources

SECTIONS = ("env", "algo")


@dataclass(frozen=True)
class Definition:
    """The code behind one section of a config."""

    # The import paths of the user's own.
    paths: tuple[str, ...]
    # Of those, as run.json records it.
    digest: str | None
    # By file, the user's without comments and layout. A run has kept none.
    files: dict[str, bytes] = field(default_factory=dict)

    def changes_to(self, other: "Definition") -> list[str]:
        """The files that differ, or else the paths if it is only known that some file does."""
        common = sorted(self.files.keys() & other.files.keys())
        if changed := [name for name in common if self.files[name] != other.files[name]]:
            return changed
        is_known = self.paths == other.paths and self.digest and other.digest
        return list(self.paths) if is_known and self.digest != other.digest else []


def recorded_definitions(document: Tree, info: Tree) -> dict[str, Definition]:
    """Those of a run's latest start."""
    identity = [info, *info.get("resumes", [])][-1].get("identity") or {}
    return {
        section: Definition(_users_paths(document, section), identity.get(f"{section}_code"))
        for section in SECTIONS
    }


def search_path(*first: Path) -> list[str]:
    """Where a run that starts here would find the user's modules."""
    return [*map(str, first), str(Path.cwd()), *sys.path]


class Definitions:
    def __init__(self, package: Path, path: Sequence[str]) -> None:
        """drillbook's own files are in `package`, and the user's on the import `path`."""
        self._package, self._path = package, path
        # Hundreds of jobs share a few dozen sections.
        self._known: dict[str, Definition] = {}

    def of(self, config: RunConfig, document: Tree) -> dict[str, Definition]:
        env, algo = config.env, config.algo
        wrappers = (str(keys_of(each).get("_target_")) for each in env.wrappers)
        named = {
            "env": (env.entry_point, *(SHORT_NAMES.get(each, each) for each in wrappers)),
            "algo": (
                algo.entry_point or BUILT_IN.get(algo.name),
                *(component_target(each)["_target_"] for each in algo.components),
            ),
        }
        found = {}
        for section in SECTIONS:
            if (key := repr(document[section])) not in self._known:
                self._known[key] = self._read(_users_paths(document, section), named[section])
            found[section] = self._known[key]
        return found

    def _read(self, paths: tuple[str, ...], named: tuple[str | None, ...]) -> Definition:
        sources = read_sources(paths, self._path) if paths else {}
        files = {self._file_of(module): code for module, code in sources.items()}
        # Of drillbook's own only the defining file: what it imports is most of the package.
        for module in (each.partition(":")[0] for each in named if each):
            top, *parts = module.split(".")
            name = f"{'/'.join(parts)}.py"
            if top == "drillbook" and (self._package / name).is_file():
                files[name] = (self._package / name).read_bytes()
        return Definition(paths, digest_sources(paths, self._path) if paths else None, files)

    def _file_of(self, module: str) -> str:
        name = module.replace(".", "/")
        is_file = any(Path(each, f"{name}.py").is_file() for each in self._path)
        return f"{name}.py" if is_file else f"{name}/__init__.py"


def _users_paths(document: Tree, section: str) -> tuple[str, ...]:
    own = {section: document[section]}
    return tuple(import_paths(own, within(code_in(own), section)))
