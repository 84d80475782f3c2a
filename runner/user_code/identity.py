"""What decides an experiment beside config.yaml: the user's code, variables and data files."""

import functools
import hashlib
import itertools
import os
import sys
import time
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from ...common.handover import FACTORY
from ...envs.config import EnvConfig
from ..config.references import resolve
from ..config.schema import RunConfig
from ..config.trees import dotted, flat, is_below, leaves, scalars
from ..config.yaml_files import Tree
from ..storage.run_folder import RunFolder
from .factories import fingerprints_of
from .named import code_in, import_paths
from .sources import digest_sources

_MAY_NAME_DATA = ("algo", "env", "eval", "curriculum", "data")


def describe_identity(
    config: RunConfig, document: Tree, outputs: Collection[str] = ()
) -> dict[str, Any]:
    """Digests that are equal for two runs of one experiment, wherever their files lie.

    `outputs` is the keys that are known to name a file which the run writes.
    """
    values = resolve(document)
    references = {
        dotted(path): _slow_hash(repr(functools.reduce(dict.__getitem__, path, values)))
        for path, written in leaves(document).items()
        if "${oc.env:" in repr(written).replace(" ", "").replace("\\${", "")
    }
    files = {
        key: _slow_hash(" ".join(map(_digest_file, paths)))
        for key, paths in _named_files(values).items()
        if key not in outputs
    }
    return {
        "env_code": _digest_env_code(config.env),
        "algo_code": digest_algo_code(document),
        "references": references,
        "files": files,
    }


def note_outputs(folder: RunFolder, document: Tree) -> None:
    """A file that was written since the run last started, such as an env's log, is no input."""
    info = folder.read_info()
    starts = [info, *info.get("resumes", [])]
    outputs = {
        key
        for key, paths in _named_files(resolve(document)).items()
        if any(starts[-1]["started"] < each.stat().st_mtime <= time.time() for each in paths)
    }
    if not outputs <= (known := set(info.get("outputs", ()))):
        for identity, key in itertools.product((each.get("identity") for each in starts), outputs):
            (identity or {}).get("files", {}).pop(key, None)
        changed = {key: info[key] for key in info.keys() & {"identity", "resumes"}}
        folder.update_info(**changed, outputs=sorted(known | outputs))


def digest_algo_code(document: Tree) -> str | None:
    """Of the user's learner, components and networks, or None if there are none."""
    algo = {"algo": resolve(document, "algo")}
    return _digest_code(import_paths(algo, code_in(algo)))


def _digest_env_code(env: EnvConfig) -> str | None:
    """Of the user's env and wrappers, or None if all of them are ours or Gymnasium's."""
    named = {"id": env.id, "entry_point": env.entry_point, "wrappers": env.wrappers}
    section = {"env": {"library": env.library, **named}}
    factory = [path for path in [env.entry_point or ""] if path.startswith(FACTORY)]
    return _digest_code([*import_paths(section, code_in(section)), *_registered(env), *factory])


def _digest_code(paths: list[str]) -> str | None:
    sources = digest_sources(paths, sys.path)
    if not (in_memory := fingerprints_of(paths)):
        return sources
    return hashlib.sha256(repr([sources, in_memory]).encode()).hexdigest()[:16]


def _registered(env: EnvConfig) -> list[str]:
    """The module behind a plain id, which the calling program may have registered."""
    spec = getattr(sys.modules.get("gymnasium"), "registry", {}).get(env.id)
    if spec is None or env.library != "gymnasium":
        return []
    return [getattr(spec.entry_point, "__module__", None) or str(spec.entry_point)]


def _named_files(values: Tree) -> dict[str, list[Path]]:
    found = {
        key: list(_files_in(each))
        for key, each in flat(values).items()
        if is_below(key, _MAY_NAME_DATA)
    }
    return {key: paths for key, paths in found.items() if paths}


def _files_in(value: Any) -> Iterator[Path]:
    for text in (
        each for _, each in scalars(value) if isinstance(each, str) and {".", "/"} & set(each)
    ):
        path = Path(os.path.expanduser(text))  # noqa: PTH111 (Path's raises for an unknown user)
        # Any text is tried, and these two never raise. The kernel's endless files have no size.
        if os.path.isfile(path) and os.access(path, os.R_OK) and path.stat().st_size:  # noqa: PTH113
            yield path


def _digest_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@functools.cache
def _slow_hash(text: str) -> str:
    """It may be of a secret: so each guess is costly, and countless wrong ones fit as well."""
    secret = text.encode(errors="backslashreplace")
    return hashlib.scrypt(secret, salt=b"drillbook", n=2**14, r=8, p=1, dklen=3).hex()
