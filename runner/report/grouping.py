"""Group runs by env, then by what really differs between their configs, and name the groups."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..config.trees import is_below
from .history import shown
from .runs import StoredRun

Config = Mapping[str, Any]

PLACEMENT = ("launcher", "device", "compile")
# These place or record a run, or choose values that are compared anyway.
_NOT_A_SETTING = (*PLACEMENT, "seed", "wandb", "log", "checkpoint", "overwrite", "use_recipes")
_WHEN_EVALUATED = ("eval.every", "eval.final", "eval.episodes")
# These may change what a return means.
_THE_TASK = ("env", "eval.kwargs", "eval.max_steps")
_NOT_THE_TASK = tuple(
    f"env.{key}" for key in ("family", "step_timeout", "on_timeout", "replay_on_resume")
)
# With any of these, evaluations steer the training.
_STEERED = ("stop.mean_return", "stop.patience", "eval.on_training_env")


def by_env(runs: Sequence[StoredRun]) -> dict[str, list[StoredRun]]:
    """The runs whose returns can be compared, under a name for their env."""
    groups = _group(runs, _task)
    imported = [group for group in groups if group[0].status == "imported"]
    for group in imported:
        # A monitor file names only an id, so it joins only runs of that id's unchanged env.
        hosts = [host for host in groups if _is_plain(host[0], group[0].config["env.id"])]
        if len(hosts) == 1:
            hosts[0] += group
            group.clear()
    groups = [group for group in groups if group]
    tasks = [_task(group[0]) for group in groups]
    titles = [
        _title(group[0], folder) for group, folder in zip(groups, _folders(tasks), strict=True)
    ]
    return dict(sorted(zip(_labels(titles, tasks), groups, strict=True)))


def by_setting(runs: Sequence[StoredRun]) -> dict[str, list[StoredRun]]:
    """One env's runs with seeds pooled, under names that say what tells them apart."""
    groups = _group(runs, setting_of)
    settings = [setting_of(group[0]) for group in groups]
    titles = [
        str(setting.get("algo.name", folder))
        for setting, folder in zip(settings, _folders(settings), strict=True)
    ]
    return dict(sorted(zip(_labels(titles, settings), groups, strict=True)))


def setting_of(run: StoredRun) -> Config:
    is_steered = any(
        run.config.get(key) is not None and run.config[key] is not False for key in _STEERED
    )
    ignored = (*_THE_TASK, *_NOT_A_SETTING, *(() if is_steered else _WHEN_EVALUATED))
    return {key: value for key, value in run.config.items() if not is_below(key, ignored)}


def is_compared(key: str) -> bool:
    """Whether runs that differ in this key are always kept apart."""
    return not is_below(key, (*_NOT_A_SETTING, *_WHEN_EVALUATED, *_NOT_THE_TASK))


def differing_keys(configs: Sequence[Config]) -> list[str]:
    keys = dict.fromkeys(key for config in configs for key in config)
    return [key for key in keys if _count_variants(configs, [key]) > 1]


def _task(run: StoredRun) -> Config:
    if run.status == "imported" and run.config["env.id"] is None:
        return {"folder": run.config["folder"]}  # An unnamed env is like no other.
    return {
        key: value
        for key, value in run.config.items()
        if is_below(key, _THE_TASK) and not is_below(key, _NOT_THE_TASK)
    }


def _is_plain(run: StoredRun, env_id: str | None) -> bool:
    changes = ("env.kwargs", "env.per_env", "env.wrappers", "env.entry_point")
    return (
        run.status != "imported"
        and env_id is not None
        and run.config.get("env.id") == env_id
        and not any(
            value not in (None, []) for k, value in run.config.items() if is_below(k, changes)
        )
    )


def _title(run: StoredRun, folder: str) -> str:
    names = (run.config.get(key) for key in ("env.entry_point", "env.id"))
    return str(next(filter(None, names), f"Unnamed env in {folder}"))


def _folders(configs: Sequence[Config]) -> list[str]:
    """Each config's `folder`, if it has one, without the part that all of them share."""
    parents = [Path(config["folder"]).parent for config in configs if "folder" in config]
    shared = os.path.commonpath(parents) if parents else ""
    return [str(Path(c["folder"]).relative_to(shared)) if "folder" in c else "" for c in configs]


def _labels(titles: Sequence[str], configs: Sequence[Config]) -> list[str]:
    """Extend each title by just enough `key=value` to tell it from its namesakes."""
    namesakes = defaultdict(list)
    for title, config in zip(titles, configs, strict=True):
        namesakes[title].append(config)
    keys = {title: _telling_keys(group) for title, group in namesakes.items()}
    labels: list[str] = []
    for title, config in zip(titles, configs, strict=True):
        values = (f"{_short(key)}={shown(config[key])}" for key in keys[title] if key in config)
        label = " ".join([title, *values])
        while label in labels:  # The number 1 and the text "1" are shown alike.
            label += "′"
        labels.append(label)
    return labels


def _telling_keys(configs: Sequence[Config]) -> list[str]:
    def is_always_on(key: str) -> bool:
        return all(config.get(key, 1) not in (0, None, "none") for config in configs)

    keys: list[str] = []
    # What turns an option off says more than the settings of that option.
    for key in sorted(differing_keys(configs), key=lambda key: (is_always_on(key), key)):
        if _count_variants(configs, [*keys, key]) > _count_variants(configs, keys):
            keys.append(key)
    return keys


def _count_variants(configs: Sequence[Config], keys: Sequence[str]) -> int:
    return len({_identity({k: config[k] for k in keys if k in config}) for config in configs})


def _short(key: str) -> str:
    return key.removeprefix("algo.").removeprefix("env.").removeprefix("kwargs.")


def _group(
    runs: Iterable[StoredRun], config_of: Callable[[StoredRun], Config]
) -> list[list[StoredRun]]:
    groups = defaultdict(list)
    for run in runs:
        groups[_identity(config_of(run))].append(run)
    return list(groups.values())


def _identity(value: Any) -> object:
    """A hashable twin, in which 1e6 equals 1000000, and NaN equals NaN."""
    if isinstance(value, Mapping):
        return frozenset((k, _identity(v)) for k, v in value.items())
    if isinstance(value, list):
        return tuple(map(_identity, value))
    if isinstance(value, bool):  # Which Python takes for 0 or 1.
        return (bool, value)
    return value if value == value else "nan"
