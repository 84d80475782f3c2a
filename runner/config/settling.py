"""Settles the values that follow from the rest of a config, so that a run stores them."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from ...algos.actor_critic.config import ActorCriticConfig
from ...algos.components.config import cost_keys
from ...algos.q_learning.config import OffPolicyConfig
from ...envs.stacks import stacked_frames
from ...envs.tasks.pathfinding import FILE_ARGUMENTS, is_pathfinding
from .schema import RunConfig
from .without_training import settle_without_training


def settle(config: RunConfig) -> RunConfig:
    """Settling twice changes nothing."""
    config = settle_without_training(config)
    algo = config.algo.starting(is_trained=bool(config.init_from))
    frames = stacked_frames(config.env)
    if isinstance(algo, OffPolicyConfig) and frames > 1:
        algo = algo.with_stacked_frames(frames)
    asked = config.log.info + cost_keys(algo.components)
    log = replace(config.log, info=[*dict.fromkeys(asked + config.objective.info_keys(asked))])
    return _with_absolute_paths(replace(config, algo=algo, log=log))


def _with_absolute_paths(config: RunConfig) -> RunConfig:
    """A resume or an evaluation may start in another folder."""
    algo, env, scoring = config.algo, config.env, config.eval
    if isinstance(algo, ActorCriticConfig):
        shown = replace(algo.demonstrations, file=_absolute(algo.demonstrations.file))
        algo = replace(algo, demonstrations=shown)
    if is_pathfinding(env.entry_point):
        env = replace(env, kwargs=_with_files(env.kwargs), per_env=_with_files(env.per_env))
        scoring = replace(scoring, kwargs=_with_files(scoring.kwargs))
    return replace(config, algo=algo, env=env, eval=scoring, init_from=_absolute(config.init_from))


def _with_files(arguments: dict[str, Any]) -> dict[str, Any]:
    return arguments | {key: _absolute(arguments[key]) for key in arguments.keys() & FILE_ARGUMENTS}


def _absolute(path: Any) -> Any:
    if isinstance(path, list):
        return [_absolute(each) for each in path]
    # A reference that `check` and `diff` leave unresolved may stand for an absolute path.
    is_path = isinstance(path, str) and path and not path.startswith("${")
    return str(Path(path).expanduser().resolve()) if is_path else path
