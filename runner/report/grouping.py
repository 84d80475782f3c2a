"""Group runs by env, then by what really differs between their configs, and name the groups."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..config.trees import is_below
from .history import CONTENT_DIGEST, DATA
from .labels import Config, count_variants, identity, labelled, namesakes, telling_keys
from .runs import StoredRun

PLACEMENT = ("launcher", "device", "compile")
# These place or record a run, or choose values that are compared anyway.
_NOT_A_SETTING = (*PLACEMENT, "seed", "wandb", "log", "checkpoint", "overwrite", "use_recipes")
_WHEN_EVALUATED = ("eval.every", "eval.final", "eval.episodes", "eval.seed", "objective")
# These may change what a return means.
_THE_TASK = ("env", "eval.kwargs", "eval.max_steps")
_NOT_THE_TASK = tuple(
    f"env.{key}" for key in ("family", "step_timeout", "on_timeout", "replay_on_resume")
)
# With any of these, evaluations steer the training.
_STEERED = ("stop.mean_return", "stop.score", "stop.patience", "eval.on_training_env")


@dataclass(frozen=True)
class Seeds:
    """The runs of one setting on one env."""

    label: str  # Tells it from the env's other settings.
    method: str  # The same on every env, although recipes give each env its own values.
    runs: list[StoredRun]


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
    keys = {title: telling_keys(alike) for title, alike in namesakes(titles, tasks).items()}
    return dict(sorted(zip(labelled(titles, tasks, keys), groups, strict=True)))


def by_setting(envs: Mapping[str, Sequence[StoredRun]]) -> dict[str, list[Seeds]]:
    """Each env's runs with seeds pooled, under names that say what tells them apart."""
    groups = {env: _group(runs, setting_of) for env, runs in envs.items()}
    configs = {env: list(map(_chosen, groups[env])) for env in envs}
    titles = {env: list(map(_algorithm, configs[env], _folders(configs[env]))) for env in envs}
    alike = {env: namesakes(titles[env], configs[env]) for env in envs}
    keys = {
        title: telling_keys(*(each[title] for each in alike.values() if title in each))
        for title in set().union(*titles.values())
    }
    settings = {}
    for env, runs in envs.items():
        differing_here = {
            title: [key for key in keys[title] if count_variants(each, [key]) > 1]
            for title, each in alike[env].items()
        }
        labels = labelled(titles[env], configs[env], differing_here)
        bare = {title: _without_env(title, runs[0].env_name) for title in titles[env]}
        methods = labelled(
            [bare[title] for title in titles[env]],
            configs[env],
            {name: keys[title] for title, name in bare.items()},
        )
        found = map(Seeds, labels, methods, groups[env])
        settings[env] = sorted(found, key=lambda seeds: seeds.label)
    return settings


def by_experiment(runs: Sequence[StoredRun]) -> list[list[StoredRun]]:
    """The runs that share both their env and their setting."""
    return _group(runs, lambda run: {"task": _task(run), "setting": setting_of(run)})


def setting_of(run: StoredRun) -> Config:
    if run.is_baseline:  # It does not train, so a budget and the like change nothing.
        return {key: value for key, value in run.config.items() if is_below(key, ["algo"])}
    is_steered = any(
        run.config.get(key) is not None and run.config[key] is not False for key in _STEERED
    )
    ignored = (*_THE_TASK, *_NOT_A_SETTING, *(() if is_steered else _WHEN_EVALUATED))
    return {key: value for key, value in run.config.items() if not is_below(key, ignored)}


def is_compared(key: str) -> bool:
    """Whether runs that differ in this key are always kept apart."""
    return not is_below(key, (*_NOT_A_SETTING, *_WHEN_EVALUATED, *_NOT_THE_TASK))


def _task(run: StoredRun) -> Config:
    if run.status == "imported" and run.config["env.id"] is None:
        return {"folder": run.config["folder"]}  # An unnamed env is like no other.
    if not run.has_env:  # Its losses compare only on the same data.
        key = DATA + CONTENT_DIGEST * (DATA + CONTENT_DIGEST in run.config)
        return {key: run.config.get(key)}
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
    if not run.has_env:
        return f"Data in {Path(str(run.config.get(DATA))).name}"
    return run.env_name or f"Unnamed env in {folder}"


def _chosen(runs: Sequence[StoredRun]) -> Config:
    """Their setting, with `use_recipes`, which says in a word why many of its values differ."""
    choices = {run.config.get("use_recipes") for run in runs if not run.is_baseline}
    is_telling = len(choices) == 1 and None not in choices
    return {**setting_of(runs[0]), **({"use_recipes": choices.pop()} if is_telling else {})}


def _algorithm(setting: Config, folder: str) -> str:
    return str(setting.get("algo.name", folder)) + " fine-tuned" * bool(setting.get("init_from"))


def _without_env(title: str, env: str | None) -> str:
    """Folders of monitor files, such as `ppo/Hopper-v4`, have the env in their names."""
    named = rf"[-_/]?(?<![^-_/]){re.escape(env)}(?![^-_/])" if env else "$^"
    return re.sub(named, "", title).strip("-_/") or "imported"


def _folders(configs: Sequence[Config]) -> list[str]:
    """Each config's `folder`, if it has one, without the part that all of them share."""
    parents = [Path(config["folder"]).parent for config in configs if "folder" in config]
    shared = os.path.commonpath(parents) if parents else ""
    return [str(Path(c["folder"]).relative_to(shared)) if "folder" in c else "" for c in configs]


def _group(
    runs: Iterable[StoredRun], config_of: Callable[[StoredRun], Config]
) -> list[list[StoredRun]]:
    groups = defaultdict(list)
    for run in runs:
        groups[identity(config_of(run))].append(run)
    return list(groups.values())
