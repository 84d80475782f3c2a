"""What the off-policy algorithms' configs share. Nothing here imports torch."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from ...contracts import (
    ConfigError,
    Count,
    CountOrZero,
    Fraction,
    Positive,
    Space,
    Spaces,
)
from ..config import AlgoConfig, Schedule, is_mostly_arithmetic
from ..data.config import HindsightConfig, ReplayConfig
from ..networks.config import OffPolicyNetworkConfig
from ..options import HeldNoiseConfig
from ..sizes import Repeats, Samples

_SMALLEST_BUFFER = 16


@dataclass(frozen=True, kw_only=True)
class OffPolicyConfig(AlgoConfig):
    gamma: Fraction = 0.99
    """The discount."""
    n_step: Repeats = 1
    """The n of n-step returns: rewards that a target adds up before it bootstraps."""
    batch_size: Samples = 256
    """Samples of one gradient step, over all ranks."""
    collect_steps: Count = 50
    """Env steps of one iteration, over all envs and ranks. Its updates follow them."""
    update_ratio: Positive = 1.0
    """Minibatches for each env step."""
    warmup_steps: CountOrZero = 1000
    """Steps before learning starts, in which a share `epsilon_start` of actions is uniform."""
    lr: Positive = 1e-3
    """Adam's learning rate."""
    adam_eps: Positive = 1e-8
    """Adam's ε."""
    schedule: Schedule = "constant"
    """`linear` takes the learning rates to 0 over the budget."""
    max_grad_norm: Positive | None = None
    """The bound on each gradient's norm, or null for none."""
    tau: Fraction = 0.005
    """Polyak averaging: how far target networks move towards the trained ones. 1 copies them."""
    target_every: Count = 1
    """Minibatches between two moves of the target networks."""
    epsilon: Fraction = 0.0
    """ε-greedy exploration: the share of actions that are uniform."""
    epsilon_decay: Fraction = 0.0
    """The share of the budget over which that falls from `epsilon_start` to `epsilon`."""
    epsilon_start: Fraction | None = None
    """That share at first, if it is above `epsilon`. By default 1, or 0 with `init_from`."""
    held_noise: HeldNoiseConfig = field(default_factory=HeldNoiseConfig)
    """Exploration that pushes one way for many steps."""
    normalize_rewards: bool = False
    """Divide the sampled rewards by the running size of the discounted return."""
    reward_scale: Positive = 1.0
    """A factor on the rewards that are learned from."""
    reward_bounds: list[float] | None = None
    """The env's least and greatest reward. Targets are clipped to what those can add up to."""
    normalize_observations: bool = False
    """Standardise observations. Images are centred pixel by pixel, or else divided by 255."""
    observation_clip: Positive = 5.0
    """The bound on standardised observations, images aside."""
    smallest_std: Positive | None = 0.1
    """A feature that varies less is divided by this. With null, its units play no part."""
    freeze_normalizer_after: Count | None = None
    """Steps after which the observation statistics stop changing."""
    network: OffPolicyNetworkConfig = field(default_factory=OffPolicyNetworkConfig)
    """The networks."""
    replay: ReplayConfig = field(default_factory=ReplayConfig)
    """The replay buffer."""
    her: HindsightConfig = field(default_factory=HindsightConfig)
    """Hindsight experience replay."""

    iteration_key = "algo.collect_steps"
    structural = (
        *AlgoConfig.structural,
        *("network", "normalize_observations", "normalize_rewards", "her.info_keys"),
        *("replay.size", "replay.stacked_frames", "replay.priority"),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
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
        if bounds and self.normalize_rewards:
            raise ConfigError(
                "the rewards' scale moves with algo.normalize_rewards. Set that to false.",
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

    def epsilon_at(self, steps: int, progress: float) -> float:
        """The share of uniform actions after so many steps, which are a share of the budget."""
        first = max(self.epsilon, 1 if self.epsilon_start is None else self.epsilon_start)
        falling = max(1 - progress / self.epsilon_decay, 0) if self.epsilon_decay else 0
        return self.epsilon + (first - self.epsilon) * (1 if steps < self.warmup_steps else falling)

    def why_no_hook(self, hook: str) -> str | None:
        return None

    @property
    def joinable_losses(self) -> tuple[str, ...]:
        return ("critic",)

    @property
    def updates_per_iteration(self) -> int:
        return round(self.collect_steps * self.update_ratio)

    def fixed_keys(self) -> tuple[str, ...]:
        # Stored steps would lack their `info`, and statistics that are frozen stay as they are.
        keys = {"her.strategy": self.her.info_keys, "smallest_std": self.freeze_normalizer_after}
        return (*super().fixed_keys(), *(key for key, is_fixed in keys.items() if is_fixed))

    def starting(self, is_trained: bool) -> Self:
        if is_trained and self.epsilon_start is None:
            return dataclasses.replace(self, epsilon_start=0.0)
        return self

    def with_stacked_frames(self, frames: int) -> Self:
        """For an env whose observations are known to stack so many."""
        if self.replay.stacked_frames != "auto":
            return self
        replay = dataclasses.replace(self.replay, stacked_frames=frames)
        return dataclasses.replace(self, replay=replay)

    def initializers(self) -> dict[str, object]:
        return self.network.initializers()

    def attribute_with_units(self) -> str | None:
        return "return_scale" if self.normalize_rewards else None

    def fitted_to(self, num_envs: int) -> Self:
        collect_steps = max(round(self.collect_steps / num_envs), 1) * num_envs
        fitted = dataclasses.replace(self, collect_steps=collect_steps)
        if not fitted.updates_per_iteration:
            raise ConfigError(
                f"it leaves no update for an iteration of algo.collect_steps={collect_steps}. "
                "Raise either.",
                "algo.update_ratio",
            )
        if self.replay.size < (least := max(2 * collect_steps, _SMALLEST_BUFFER * num_envs)):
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
        from ..data.frames import frame_stack
        from ..networks.requirements import check_observations

        check_observations(self.name, spaces.observation, self.network)
        frame_stack(spaces.observation, self.replay)
        if self.her.enabled:
            check_goals(spaces.observation, "hindsight", "algo.her.strategy", "none")

    def buffer_bytes(self, spaces: Spaces) -> tuple[str, int]:
        from ..data.frames import stored_layout

        row = stored_layout(spaces.observation, self.replay).itemsize
        return "algo.replay.size", self.replay.size * (
            row + 4 * math.prod(spaces.action.shape or ()) + 32
        )

    def buffer_bytes_within(self, spaces: Spaces, steps: int | None) -> tuple[str, int]:
        """Rows take memory only once they are written, but their index is made whole."""
        size = self.replay.size
        rows = min(size, round(1.1 * (steps or size)))  # Episodes' first observations take some.
        filled = dataclasses.replace(self, replay=dataclasses.replace(self.replay, size=rows))
        key, needed = filled.buffer_bytes(spaces)
        return key, needed + 16 * (size - rows)


def check_goals(space: Space, purpose: str, key: str, off: str) -> None:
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
