"""What decides an experiment beside config.yaml: the user's code, variables and data files."""

import functools
import hashlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...envs.config import EnvConfig
from ..config.references import resolve
from ..config.schema import RunConfig
from ..config.trees import dotted, leaves
from ..config.yaml_files import Tree
from .named import code_in, import_paths
from .sources import digest_sources

_MAY_NAME_DATA = ("algo", "env", "eval", "curriculum")


def describe_identity(config: RunConfig, document: Tree) -> dict[str, Any]:
    """Digests that are equal for two runs of one experiment, wherever their files lie."""
    values = resolve(document)
    references = {
        dotted(path): _slow_hash(repr(functools.reduce(dict.__getitem__, path, values)))
        for path, written in leaves(document).items()
        if "${oc.env:" in repr(written).replace(" ", "").replace("\\${", "")
    }
    files = {
        dotted(path): _slow_hash(" ".join(digests))
        for path, value in leaves(values).items()
        if path[0] in _MAY_NAME_DATA and (digests := list(_file_digests(value)))
    }
    algo = {"algo": values["algo"]}
    return {
        "env_code": _digest_env_code(config.env),
        "algo_code": digest_sources(import_paths(algo, code_in(algo)), sys.path),
        "references": references,
        "files": files,
    }


def _digest_env_code(env: EnvConfig) -> str | None:
    """Of the user's env and wrappers, or None if all of them are ours or Gymnasium's."""
    named = {"id": env.id, "entry_point": env.entry_point, "wrappers": env.wrappers}
    section = {"env": {"library": env.library, **named}}
    return digest_sources([*import_paths(section, code_in(section)), *_registered(env)], sys.path)


def _registered(env: EnvConfig) -> list[str]:
    """The module behind a plain id, which the calling program may have registered."""
    spec = getattr(sys.modules.get("gymnasium"), "registry", {}).get(env.id)
    if spec is None or env.library != "gymnasium":
        return []
    return [getattr(spec.entry_point, "__module__", None) or str(spec.entry_point)]


def _file_digests(value: Any) -> Iterator[str]:
    if isinstance(value, list | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _file_digests(each)
    elif isinstance(value, str) and {".", "/"} & set(value):
        path = Path(os.path.expanduser(value))  # noqa: PTH111 (Path's raises for an unknown user)
        # Any text is tried, and these two never raise. The kernel's endless files have no size.
        if os.path.isfile(path) and os.access(path, os.R_OK) and path.stat().st_size:  # noqa: PTH113
            with path.open("rb") as file:
                yield hashlib.file_digest(file, "sha256").hexdigest()


@functools.cache
def _slow_hash(text: str) -> str:
    """It may be of a secret: so each guess is costly, and countless wrong ones fit as well."""
    secret = text.encode(errors="backslashreplace")
    return hashlib.scrypt(secret, salt=b"drillbook", n=2**14, r=8, p=1, dklen=3).hex()
