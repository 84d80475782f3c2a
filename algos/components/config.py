"""What a config says of the built-in components. Nothing here imports torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from annotated_types import Ge, Le

from ...contracts import ConfigError, NonNegative, Positive, Section, Target, keys_of
from ..sizes import Samples

COST_KEY = "cost"


def cost_keys(components: Sequence[Target]) -> list[str]:
    """The keys of `info` that a `cost_limit` holds down."""
    limits = (each for each in map(keys_of, components) if each.get("_target_") == "cost_limit")
    return [str(each.get("key", COST_KEY)) for each in limits]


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
    """Critics in the ensemble that chooses the training goals, or 0 for the env's own goals.
    On the mazes it has shown no gain over HER (docs/controls.md)."""
    weighting: Literal["std", "var", "tanh", "exp"] = "std"
    """A goal's probability goes by the members' σ, their σ², tanh(σ²) or exp(σ)."""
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
