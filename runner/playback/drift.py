"""What has changed under a run since it trained a policy."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from ..config.schema import RunConfig
from ..config.trees import flat, is_below
from ..config.yaml_files import Tree
from ..user_code.identity import describe_identity, digest_algo_code

_NAMES_CODE = {"env.id", "env.entry_point", "env.library", "env.wrappers"}


@dataclass(frozen=True)
class Drift:
    # "env", "algo" or both: those whose code has changed.
    code: tuple[str, ...] = ()
    # The keys whose data file or environment variable has other content.
    inputs: tuple[str, ...] = ()


def drift_since(
    info: dict[str, Any], steps: int, config: RunConfig, document: Tree, typed: Collection[str]
) -> Drift:
    """What the user has `typed` is meant to differ."""
    starts = [info, *(each for each in info.get("resumes", []) if each["steps"] < steps)]
    if not (then := starts[-1].get("identity")):
        return Drift()
    code = ("algo",) if then["algo_code"] != digest_algo_code(document) else ()
    if "env" in typed:
        return Drift(code)
    now = describe_identity(config, document)
    inputs = {
        key
        for kind in ("references", "files")
        for key, digest in then[kind].items()
        if now[kind].get(key) != digest
        and is_below(key, ("env", "eval"))
        and not is_below(key, typed)
    }
    is_other = then["env_code"] != now["env_code"] and not _NAMES_CODE & set(typed)
    return Drift(
        ("env", *code) if is_other else code, tuple(sorted(inputs & flat(document).keys()))
    )
