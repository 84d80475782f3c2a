"""What the off-policy algorithms' configs share. Nothing here imports torch."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Literal, Self

from annotated_types import Gt, Le

from ...contracts import (
    ConfigError,
    Count,
    CountOrZero,
    Fraction,
    NonNegative,
    Positive,
    Section,
    Space,
    Spaces,
)
from ..config import AlgoConfig, Schedule, is_mostly_arithmetic

if TYPE_CHECKING:
    from ..demonstrations import Demonstration

_SMALLEST_RING = 16


@dataclass(frozen=True, kw_only=True)
class LayersConfig(Section):
    encoder: Literal["auto", "mlp", "cnn_tiny", "cnn_small", "cnn_large"] = "auto"
    """`auto` is `cnn_small` for images and `mlp` otherwise."""
    hidden: list[Count] = field(default_factory=lambda: [256, 256])
    """The MLP's widths."""
    activation: Literal["tanh", "relu"] = "relu"
    """The MLP's activation. CNNs use ReLU."""
    layer_norm: bool = False
    """Normalise each of the MLP's layers before its activation."""
    output_init: Positive | None = None
    """The output layers start uniform within ± this, or with null as torch starts them."""


@dataclass(frozen=True, kw_only=True)
class CriticLayersConfig(LayersConfig):
    action_layer: CountOrZero = 0
    """How many of a critic's hidden layers come before the action joins."""

    def __post_init__(self) -> None:
        if self.action_layer >= len(self.hidden):
            raise ConfigError(
                f"a critic needs a hidden layer after the action joins it, which is after "
                f"algo.network.action_layer={self.action_layer} of them. Add a layer.",
                "algo.network.hidden",
            )


@dataclass(frozen=True, kw_only=True)
class ReplayConfig(Section):
    size: Count = 1_000_000
    """Observations kept, over all envs: one for each step, and each episode's first."""
    stacked_frames: bool | Literal["auto"] = "auto"
    """Channels are the last frames, and each is stored once. `auto` says so of four channels."""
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
    batch_size: Count = 32
    """Samples from them that join each minibatch, over all ranks."""
    weight: NonNegative = 10.0
    """The actor's loss gains this times its mean squared distance from their actions."""
    q_filter: bool = False
    """Imitate only the actions that the critic values above the actor's own."""


@dataclass(frozen=True, kw_only=True)
class DisagreementConfig(Section):
    members: CountOrZero = 0
    """Critics in the ensemble that chooses the training goals, or 0 for the env's own goals."""
    weighting: Literal["std", "var", "tanh", "exp"] = "std"
    """A goal's chance goes by the members' σ, their σ², tanh(σ²) or exp(σ)."""
    candidates: Count = 1000
    """Goals that the env draws for each episode, of which one is chosen."""
    batch_size: Count = 1000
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


@dataclass(frozen=True, kw_only=True)
class OffPolicyConfig(AlgoConfig):
    gamma: Fraction = 0.99
    """The discount."""
    n_step: Count = 1
    """Rewards that a target adds up before it bootstraps."""
    batch_size: Count = 256
    """Samples of one gradient step, over all ranks."""
    collect_steps: Count = 50
    """Env steps of one iteration, over all envs and ranks. Its updates follow them."""
    update_ratio: Positive = 1.0
    """Minibatches for each env step."""
    warmup_steps: CountOrZero = 1000
    """Steps of uniform actions before learning starts."""
    lr: Positive = 1e-3
    """Adam's learning rate."""
    adam_eps: Positive = 1e-8
    """Adam's ε."""
    schedule: Schedule = "constant"
    """`linear` takes the learning rates to 0 over the budget."""
    max_grad_norm: Positive | None = None
    """The bound on each gradient's norm, or null for none."""
    tau: Fraction = 0.005
    """How far the target networks move towards the trained ones. 1 copies them."""
    target_every: Count = 1
    """Minibatches between two moves of the target networks."""
    epsilon: Fraction = 0.0
    """The share of actions that are uniform."""
    epsilon_decay: Fraction = 0.0
    """The share of the budget over which that falls from 1 to `epsilon`."""
    reward_scale: Positive = 1.0
    """A factor on the rewards that are learned from."""
    reward_bounds: list[float] | None = None
    """The env's least and greatest reward. Targets are clipped to what those can add up to."""
    normalize_observations: bool = False
    """Standardise observations. Images are centred pixel by pixel, or else divided by 255."""
    observation_clip: Positive = 5.0
    """The bound on standardised observations, images aside."""
    smallest_std: Positive = 0.1
    """A feature that varies less is divided by this instead of its standard deviation."""
    freeze_normalizer_after: Count | None = None
    """Steps after which the observation statistics stop changing."""
    network: LayersConfig = field(default_factory=LayersConfig)
    """The networks."""
    replay: ReplayConfig = field(default_factory=ReplayConfig)
    """The replay buffer."""
    her: HindsightConfig = field(default_factory=HindsightConfig)
    """Hindsight experience replay."""

    iteration_key = "algo.collect_steps"
    structural = (
        *AlgoConfig.structural,
        *("network", "normalize_observations", "her.info_keys"),
        *("replay.size", "replay.stacked_frames", "replay.priority"),
    )

    def __post_init__(self) -> None:
        if self.tau == 0:
            raise ConfigError("with 0 the target networks would never move. Raise it.", "algo.tau")
        if self.her.enabled and self.her.idle_weight < 1 and self.replay.priority:
            raise ConfigError(
                "it decides which steps are drawn, and so does algo.replay.priority. Set it to 1.",
                "algo.her.idle_weight",
            )
        bounds = self.reward_bounds
        if bounds is not None and (len(bounds) != 2 or bounds[0] > bounds[1]):
            raise ConfigError(
                f"{bounds} is no range. Give the least and the greatest reward, as in [-1,0].",
                "algo.reward_bounds",
            )
        if bounds and self.gamma == 1:
            raise ConfigError(
                "with algo.gamma=1 returns have no bounds. Set it to null.", "algo.reward_bounds"
            )

    @property
    def return_bounds(self) -> tuple[float, float] | None:
        if not self.reward_bounds:
            return None
        (least, greatest), scale = self.reward_bounds, self.reward_scale / (1 - self.gamma)
        return min(least, 0) * scale, max(greatest, 0) * scale

    @property
    def updates_per_iteration(self) -> int:
        return round(self.collect_steps * self.update_ratio)

    def fitted_to(self, num_envs: int) -> Self:
        collect_steps = max(round(self.collect_steps / num_envs), 1) * num_envs
        fitted = dataclasses.replace(self, collect_steps=collect_steps)
        if not fitted.updates_per_iteration:
            raise ConfigError(
                f"it leaves no update for an iteration of algo.collect_steps={collect_steps}. "
                "Raise either.",
                "algo.update_ratio",
            )
        if self.replay.size < (least := max(2 * collect_steps, _SMALLEST_RING * num_envs)):
            raise ConfigError(
                f"{self.replay.size} is too small for num_envs={num_envs} and "
                f"algo.collect_steps={collect_steps}. Give at least {least}.",
                "algo.replay.size",
            )
        return fitted

    def steps_per_iteration(self) -> int:
        return self.collect_steps

    def updates_per_step(self) -> float:
        return self.updates_per_iteration / self.collect_steps

    def is_compute_bound(self, spaces: Spaces) -> bool:
        return is_mostly_arithmetic(spaces, self.batch_size, self.network.hidden)

    def env_methods(self) -> dict[str, str]:
        return {"compute_reward": "algo.her.strategy"} if self.her.enabled else {}

    def check(self, spaces: Spaces) -> None:
        from .observations import check_observations

        check_observations(self, spaces.observation)
        if self.her.enabled:
            _check_goals(spaces.observation, "hindsight", "algo.her.strategy", "none")

    def buffer_bytes(self, spaces: Spaces) -> tuple[str, int]:
        from .observations import stored_layout

        row = stored_layout(spaces.observation, self.replay).itemsize
        return "algo.replay.size", self.replay.size * (
            row + 4 * math.prod(spaces.action.shape or ()) + 32
        )


@dataclass(frozen=True, kw_only=True)
class ContinuousConfig(OffPolicyConfig):
    """For the learners that have an actor and critics."""

    actor_lr: Positive | None = None
    """The actor's learning rate, if it is not `lr`."""
    policy_delay: Count = 1
    """Minibatches between two steps of the actor."""
    critics: Count = 2
    """How many critics there are. A target takes the least of their values."""
    weight_decay: NonNegative = 0.0
    """The critics' loss gains this times half the squares of their weight matrices."""
    action_penalty: NonNegative = 0.0
    """The actor's loss gains this times its mean squared action, whose bounds count as ±1."""
    normalize_returns: bool = False
    """The critics learn targets that are standardised by running statistics."""
    pop_art: bool = False
    """Rescale the critics as those statistics move, so that their values stay."""
    network: CriticLayersConfig = field(default_factory=CriticLayersConfig)
    """The actor and the critics."""
    demonstrations: DemonstrationsConfig = field(default_factory=DemonstrationsConfig)
    """Learning from demonstrations too."""

    vds: DisagreementConfig = field(default_factory=DisagreementConfig)
    """Value disagreement sampling."""

    structural = (*OffPolicyConfig.structural, "critics", "normalize_returns", "vds.members")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.pop_art and not self.normalize_returns:
            raise ConfigError(
                "it follows the statistics of the returns. Set algo.normalize_returns=true.",
                "algo.pop_art",
            )

    def key_that_chooses_starts(self) -> str | None:
        return "algo.vds.members" if self.vds.members else None

    def env_methods(self) -> dict[str, str]:
        needed = ("sample_goals", "set_goal") if self.vds.members else ()
        return super().env_methods() | dict.fromkeys(needed, "algo.vds.members")

    def key_that_needs_a_policy(self) -> str | None:
        return "algo.vds.freeze_policy" if self.vds.freeze_policy else None

    def check(self, spaces: Spaces) -> None:
        from gymnasium.spaces import Box, Discrete

        from ..spaces import bounded_dimensions

        action = spaces.action
        if not isinstance(action, Box) or action.dtype.kind != "f":
            instead = "her_dqn" if self.her.enabled else "dqn"
            fix = f"Use algo={instead}." if isinstance(action, Discrete) else "Use env.wrappers."
            raise ConfigError(
                f"{self.name} takes floating-point Box actions, and this env has {action}. {fix}",
                "algo",
            )
        if not bounded_dimensions(action).all():
            raise ConfigError(
                f"{self.name} needs bounds on every action, and this env has {action}. "
                "Give its action_space some, in the env or in one of env.wrappers.",
                "algo",
            )
        if self.vds.members:
            _check_goals(spaces.observation, "choosing goals", "algo.vds.members", "0")
        super().check(spaces)
        self.read_demonstrations(spaces)

    def read_demonstrations(self, spaces: Spaces) -> "list[Demonstration]":
        from ..demonstrations import load_demonstrations

        if not (file := self.demonstrations.file):
            return []
        episodes = load_demonstrations(file, spaces, self.demonstrations.allow_pickle)
        if episodes[0].rewards is None and not self.her.enabled:
            raise ConfigError(
                f"{file} holds no rewards, and only hindsight can work them out. Save them too.",
                "algo.demonstrations.file",
            )
        if missing := [key for key in self.her.info_keys if key not in episodes[0].infos]:
            raise ConfigError(
                f"{file} holds no info/{missing[0]}, which algo.her.info_keys names. Save it too.",
                "algo.demonstrations.file",
            )
        return episodes


def _check_goals(space: Space, purpose: str, key: str, off: str) -> None:
    parts = space if isinstance(space, Mapping) else {}
    if not {"achieved_goal", "desired_goal"} <= parts.keys():
        raise ConfigError(
            f"{purpose} needs a Dict observation with achieved_goal and desired_goal, and this "
            f"env observes {space}. Use a goal env, or set it to {off}.",
            key,
        )
    achieved, desired = parts["achieved_goal"].shape, parts["desired_goal"].shape
    if achieved != desired:
        raise ConfigError(
            f"an achieved_goal of shape {achieved} cannot stand in for a desired_goal of shape "
            f"{desired}. Give the env's two goals one space.",
            key,
        )
