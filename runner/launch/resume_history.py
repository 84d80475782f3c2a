"""What a resume changes about a run, as run.json records it."""

from typing import Any

from ..config.trees import flat, is_below
from ..config.yaml_files import Tree
from ..storage.checkpoints import Checkpoints, Manifest

Info = dict[str, Any]

# Returns from before a change to one of these cannot be compared with those after it.
_DEFINE_THE_SCORE = (
    *("env.kwargs", "env.per_env", "eval.kwargs"),
    *("eval.episodes", "eval.deterministic", "eval.max_steps", "eval.seed", "objective"),
)


def resumes_behind(manifest: Manifest | None, info: Info) -> list[Info]:
    """Those that led to a checkpoint. Nothing that came of the later ones remains in the run."""
    if manifest is None:
        return []
    if manifest.info:
        return list(manifest.info.get("resumes", []))
    return [each for each in info.get("resumes", []) if each["steps"] < manifest.steps]


def changes_since(
    manifest: Manifest | None, checkpoints: Checkpoints, info: Info, stored: Tree, document: Tree
) -> dict[str, list[Any]]:
    """Each value that differs from the one that a checkpoint was trained with, and that one."""
    if manifest is None:
        return {}
    if trained := checkpoints.config_of(manifest):
        return differences(flat(trained), flat(document))
    before = flat(stored)
    for entry in reversed(info.get("resumes", [])[len(resumes_behind(manifest, info)) :]):
        before |= {key: values[0] for key, values in entry.get("changed", {}).items()}
    return differences(before, flat(document))


def differences(before: dict[str, Any], after: dict[str, Any]) -> dict[str, list[Any]]:
    pairs = {key: [before.get(key), after.get(key)] for key in before | after}
    return {key: pair for key, pair in pairs.items() if pair[0] != pair[1]}


def changes_the_score(entry: Info, earlier: Info) -> bool:
    """Whether a resume is on another env, or evaluates otherwise, than the start before it."""
    keys = list(entry["changed"])
    if before := earlier.get("identity"):
        after = entry["identity"]
        if before["env_code"] != after["env_code"]:
            return True
        keys += differences(before["references"], after["references"])
        keys += differences(before["files"], after["files"])
    return any(is_below(key, _DEFINE_THE_SCORE) for key in keys)
