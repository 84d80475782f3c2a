"""The sections of an on-policy config. Nothing here imports torch."""

from dataclasses import dataclass, field
from typing import Literal

from ..contracts import ConfigError, Count, CountOrZero, Fraction, Section


@dataclass(frozen=True, kw_only=True)
class MirrorConfig(Section):
    observations: list[CountOrZero] = field(default_factory=list)
    """For each feature of the mirror image, the feature that it is taken from."""
    observation_signs: list[Literal[1, -1]] = field(default_factory=list)
    """What each is then multiplied by. By default 1."""
    actions: list[CountOrZero] = field(default_factory=list)
    """The same for the dimensions of a `Box` action, or for the choices of a `Discrete` one."""
    action_signs: list[Literal[1, -1]] = field(default_factory=list)
    """−1 reflects a dimension about the middle of its bounds. By default 1."""
    history: Count = 1
    """The `steps` of a `History` wrapper, whose features then need not be listed."""
    pool_normalizer: bool = True
    """Whether the observation statistics see the mirror images too."""

    def __post_init__(self) -> None:
        is_used = self.observations or self.observation_signs or self.actions or self.action_signs
        for name in ("observation", "action") if is_used else ():
            places, signs = getattr(self, f"{name}s"), getattr(self, f"{name}_signs")
            signs = signs or [1] * len(places)
            if not places or sorted(places) != list(range(len(places))):
                cause = "it must hold each of the places 0, 1, 2, … once"
            elif len(signs) != len(places):
                cause = f"it has {len(places)} places, and {name}_signs has {len(signs)}"
            elif wrong := [
                i for i, j in enumerate(places) if places[j] != i or signs[i] != signs[j]
            ]:
                cause = f"mirroring twice does not give back place {wrong[0]}"
            else:
                continue
            raise ConfigError(f"{cause}.", f"algo.mirror.{name}s")


@dataclass(frozen=True, kw_only=True)
class HardSeedsConfig(Section):
    probability: Fraction = 0.0
    """The chance that an episode starts from the seed of one that failed, until it is solved.
    It has shown no clear gain (docs/controls.md)."""
    below: float | None = None
    """A return below this is a failure. By default the env's `is_success` says, or else an
    episode has failed if it ended before its time limit."""
    capacity: Count = 1000
    """The most seeds to keep. The oldest go first."""


@dataclass(frozen=True, kw_only=True)
class HeldNoiseConfig(Section):
    share: Fraction = 0.0
    """The share of steps in which the exploration noise keeps its value, for up to 64 steps."""
    discrete_factor: Fraction = 1.0
    """A factor on it for actions that are all choices, of which many do nothing when repeated."""
    decay: Fraction = 0.0
    """The share of the budget over which that falls to 0. With 0, it stays."""
    terminations: Count | None = None
    """It also falls to 0 as so many episodes reach a terminal state."""
