"""The sections of an off-policy config. Nothing here imports torch."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from annotated_types import Ge, Gt, Le

from ...contracts import ConfigError, Count, Fraction, NonNegative, Positive, Section
from ..sizes import Samples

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
    """Prioritised replay's α: a step is drawn in proportion to its error to this power."""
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


@dataclass(frozen=True, kw_only=True)
class DemonstrationsConfig(Section):
    file: str | None = None
    """An npz file of episodes to imitate."""
    allow_pickle: bool = False
    """Read a file of OpenAI baselines. That runs whatever code it holds."""
    batch_size: Samples = 32
    """Samples from them that join each minibatch, over all ranks."""
    weight: NonNegative = 10.0
    """The actor's loss gains this times its mean squared distance from their actions."""
    q_filter: bool = False
    """Imitate only the actions that the critic values above the actor's own."""


@dataclass(frozen=True, kw_only=True)
class DisagreementConfig(Section):
    members: Annotated[int, Ge(0), Le(100)] = 0
    """Critics in the ensemble that chooses the training goals, or 0 for the env's own goals."""
    weighting: Literal["std", "var", "tanh", "exp"] = "std"
    """A goal's chance goes by the members' σ, their σ², tanh(σ²) or exp(σ)."""
    candidates: Samples = 1000
    """Goals that the env draws for each episode, of which one is chosen."""
    batch_size: Samples = 1000
    """Samples of one gradient step for each member, over all ranks."""
    update_ratio: Positive = 1.0
    """The ensemble's gradient steps for each env step."""
    lr: Positive = 1e-3
    """The ensemble's learning rate."""
    freeze_policy: bool = False
    """Train only the ensemble, on the policy that `init_from` names."""

    def __post_init__(self) -> None:
        if self.members == 1 or (self.freeze_policy and not self.members):
            raise ConfigError("it takes at least 2 to disagree. Raise it.", "algo.vds.members")
