"""What has changed under a run since it trained a policy."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from ..config.schema import RunConfig
from ..config.trees import flat
from ..config.yaml_files import Tree
from ..user_code.identity import describe_identity

_NAMES_CODE = {"env.id", "env.entry_point", "env.library", "env.wrappers"}


@dataclass(frozen=True)
class Drift:
    env_code: bool = False
    # The keys whose data file or environment variable has other content.
    inputs: tuple[str, ...] = ()


def drift_since(
    info: dict[str, Any], steps: int, config: RunConfig, document: Tree, typed: Collection[str]
) -> Drift:
    """What the user has `typed` is meant to differ."""
    starts = [info, *(each for each in info.get("resumes", []) if each["steps"] < steps)]
    if not (then := starts[-1].get("identity")) or "env" in typed:
        return Drift()
    now = describe_identity(config, document)
    own = tuple(f"{key}." for key in typed)
    kept = {
        key
        for key in flat(document)
        if key.startswith(("env.", "eval.")) and not f"{key}.".startswith(own)
    }
    inputs = {
        key
        for kind in ("references", "files")
        for key, digest in then[kind].items()
        if key in kept and now[kind].get(key) != digest
    }
    is_other = then["env_code"] != now["env_code"] and not _NAMES_CODE & set(typed)
    return Drift(is_other, tuple(sorted(inputs)))
