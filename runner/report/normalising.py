"""Puts the returns of unlike envs on one scale."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...common.imports import suggest
from ...contracts import ConfigError
from ..config.yaml_files import read_yaml
from .env_summary import EnvSummary
from .statistics import Floats


@dataclass(frozen=True)
class Scale:
    """The returns that count as 0 and as 1, and where they are from."""

    low: float
    high: float
    source: str

    def normalised(self, scores: Floats) -> Floats:
        span = self.high - self.low
        return (scores - self.low) / span if span else np.zeros_like(scores)


def read_scales(path: Path) -> dict[str, Scale]:
    """A YAML file with a line such as `Pendulum-v1: [-1200, -150]` for each env."""
    scales = {}
    for env, pair in read_yaml(path).items():
        is_pair = isinstance(pair, list) and len(pair) == 2 and all(map(_is_number, pair))
        if not (is_pair and pair[0] < pair[1]):
            raise ConfigError(
                f"{path}: {env} needs two numbers, [LOW, HIGH]: the return that counts as 0, and "
                "a higher one that counts as 1."
            )
        scales[str(env)] = Scale(float(pair[0]), float(pair[1]), path.name)
    if not scales:
        raise ConfigError(f"{path} names no env. Give each a line: `Pendulum-v1: [-1200, -150]`.")
    return scales


def scale_of(env: EnvSummary, given: Mapping[str, Scale]) -> Scale:
    if given:
        if not (scale := given.get(env.label) or given.get(env.name)):
            raise ConfigError(
                f"the file has no line for {env.label}. {suggest(env.label, given)}", "--normalise"
            )
        return scale
    scored = [setting for setting in env.settings if setting.iqm and not setting.is_provisional]
    best = max((float(setting.scores.max()) for setting in scored), default=env.failure_score)
    random = next((setting for setting in scored if setting.is_random), None)
    # Where nothing does better than chance, the span up from there is only its own noise.
    if random and any(setting.scores.mean() > random.scores.mean() for setting in scored):
        return Scale(float(random.scores.mean()), best, "random's mean, and the best seed")
    return Scale(env.failure_score, best, "the lowest return logged, and the best seed")


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < math.inf
