"""The config sections of replay and hindsight. Nothing here imports torch."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from annotated_types import Ge, Gt, Le

from ...contracts import Count, Fraction, Positive, Section

# Of the steps, whose goals are kept as float32, which may tip one that is all but reached.
SHARE_OF_ROUNDING = 0.05


def unlike_rewards(paid: float, computed: float) -> str:
    return (
        f"the env paid {paid:g} for a step for which its compute_reward gives {computed:g}, so "
        "hindsight would learn two different rewards. Make the two agree, also in any wrapper."
    )


@dataclass(frozen=True, kw_only=True)
class ReplayConfig(Section):
    size: Count = 1_000_000
    """Observations kept, over all envs: one for each step, and each episode's first."""
    stacked_frames: bool | Annotated[int, Ge(2)] | Literal["auto"] = "auto"
    """How many frames an image stacks along its channels, or `true` for one a channel. Each is then
    stored once. `auto` knows the stacks of Atari and `FrameStack`, and takes no other for one."""
    priority: Fraction = 0.0
    """Prioritised replay's α: a step is drawn in proportion to its TD error to this power."""
    correction: Fraction = 0.4
    """The importance weights' exponent β at the start. It reaches 1 with the budget."""


@dataclass(frozen=True, kw_only=True)
class HindsightConfig(Section):
    strategy: Literal["none", "future", "final", "episode"] = "none"
    """A new goal is one that its episode achieved later, at its end, or at any time."""
    k: Positive = 4.0
    """Relabelled samples for each one that keeps its goal."""
    idle_weight: Annotated[float, Gt(0), Le(1)] = 1.0
    """How often a step is drawn, beside others, if it has its episode's last goal achieved."""
    info_keys: list[str] = field(default_factory=list)
    """The numbers in a step's `info` that the env's `compute_reward` needs."""

    @property
    def enabled(self) -> bool:
        return self.strategy != "none"
