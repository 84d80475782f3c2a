"""Settles the config of runs that play no training episodes: baselines, and those on a data set."""

from dataclasses import replace
from pathlib import Path

from ...algos.baselines.config import BaselineConfig, RandomConfig
from ...contracts import ConfigError
from .defaults import defaults_of
from .layers import Layer
from .registry import BUILT_IN, config_class
from .schema import RunConfig

NO_ENV = "logged-data"  # The `env.id` of `env=none`.


def has_env(config: RunConfig) -> bool:
    return config.env.id != NO_ENV


def without_learners_keys(layers: list[Layer], algo: str) -> list[Layer]:
    """For a baseline that is chosen over an experiment's own algorithm, to play its task."""
    if algo not in BUILT_IN or not issubclass(cls := config_class(algo, None), BaselineConfig):
        return layers
    kept = {"name", *defaults_of(cls)} - {"components"}
    return [
        each.without([("algo", key) for key in section if key not in kept])
        if each.name.startswith("experiment/")
        and isinstance(section := each.tree.get("algo"), dict)
        else each
        for each in layers
    ]


def settle_without_training(config: RunConfig) -> RunConfig:
    if (path := config.data.path) and Path(path).expanduser().exists():  # Else it may be an id.
        absolute = str(Path(path).expanduser().resolve())
        config = replace(config, data=replace(config.data, path=absolute))
    if isinstance(config.algo, BaselineConfig):
        return _only_evaluating(config)
    return config if has_env(config) else _never_evaluating(config)


def _only_evaluating(config: RunConfig) -> RunConfig:
    """Any budget is accepted, so that a baseline can stand in a sweep of learners."""
    is_deterministic = config.eval.deterministic and not isinstance(config.algo, RandomConfig)
    scoring = replace(config.eval, final=True, deterministic=is_deterministic)
    return replace(config, steps=None, episodes=None, seconds=None, iterations=1, eval=scoring)


def _never_evaluating(config: RunConfig) -> RunConfig:
    asked = {
        "eval.every": config.eval.every,
        "stop.mean_return": config.stop.mean_return is not None,
        "wandb.video.every": config.wandb.wants_videos,
    }
    for key in filter(asked.get, asked):
        raise ConfigError("it needs an env to play on. Name one with env=, or leave it out.", key)
    return replace(config, eval=replace(config.eval, final=False))
