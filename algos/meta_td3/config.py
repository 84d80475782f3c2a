"""Meta-TD3's config."""

import dataclasses
from dataclasses import dataclass, field
from typing import Any, Literal, Self

from ...contracts import ConfigError, Count, CountOrZero, NonNegative, Positive, Section, Spaces
from ..data.config import ReplayConfig
from ..td3.config import TD3Config


@dataclass(frozen=True, kw_only=True)
class TasksConfig(Section):
    ranges: dict[str, list[float]] = field(default_factory=dict)
    """The least and the greatest value of each number in a task. The env's `reset` is given
    a task as `options["task"]`."""
    count: Count = 100
    """How many training tasks are drawn from the ranges."""
    held_out: list[dict[str, float]] = field(default_factory=list)
    """The tasks that evaluation takes in turn. By default each episode draws a new one."""

    def __post_init__(self) -> None:
        for name, bounds in self.ranges.items():
            if len(bounds) != 2 or bounds[0] > bounds[1]:
                raise ConfigError(
                    f"{bounds} is no range. Give the least and the greatest value, as in [1,2].",
                    f"algo.tasks.ranges.{name}",
                )
        for name in (name for task in self.held_out for name in task if name not in self.ranges):
            raise ConfigError(
                f"{name} is not among the ranges: {', '.join(self.ranges)}. Correct it, or add a "
                "range for it, whose ends may be equal.",
                "algo.tasks.held_out",
            )


@dataclass(frozen=True, kw_only=True)
class MetaTD3Config(TD3Config):
    tasks: TasksConfig = field(default_factory=TasksConfig)
    """The family of tasks."""
    tasks_per_step: Count = 2
    """Tasks of one meta step, over all envs and ranks. An env plays one at a time."""
    adapt_steps: Count = 1000
    """Env steps in which TD3 adapts to a task."""
    test_steps: Count = 200
    """Further steps, on which the adapted networks' losses are taken."""
    collect_steps: Count = 50
    """A task's env steps between two rounds of updates."""
    warmup_steps: CountOrZero = 0
    """A task's steps before learning starts, in which `epsilon_start` holds."""
    proximal: Positive = 0.002
    """λ: adapting adds λ/2 times the squared distance from the meta weights to each loss."""
    cg_iterations: Count = 5
    """Conjugate-gradient iterations for the implicit gradient."""
    adaptation_weight: NonNegative = 1.0
    """The meta objective is the test loss plus this times what adapting minimised."""
    implicit_clip: Positive | None = 0.25
    """The bound on the implicit gradient's length, as a share of λ times the way adapted."""
    meta_optimizer: Literal["sgd", "adam"] = "sgd"
    """What steps the meta weights. Adam wants a `meta_lr` near 0.003."""
    meta_lr: Positive = 0.5
    """Its learning rate, on the gradient divided by λ. At 1, `sgd` goes as far as adapting went."""

    iteration_key = "algo.tasks_per_step"
    structural = (*TD3Config.structural, "meta_optimizer")

    def __post_init__(self) -> None:
        super().__post_init__()
        for key, is_set in (
            ("her.strategy", self.her.enabled),
            ("vds.members", self.vds.members),
            ("demonstrations.file", self.demonstrations.file),
            ("replay", self.replay != ReplayConfig()),
            ("noise.ou", self.noise.ou),
            ("noise.parameter", self.noise.parameter),
            ("epsilon_decay", self.epsilon_decay),
            ("normalize_observations", self.normalize_observations),
            ("normalize_returns", self.normalize_returns),
        ):
            if is_set:
                raise ConfigError(
                    "each task gets a plain TD3 that starts afresh and keeps all its steps. "
                    "Leave it out, or use td3.",
                    f"algo.{key}",
                )
        if self.adapt_steps % self.collect_steps or self.warmup_steps > self.adapt_steps:
            raise ConfigError(
                f"it must be a multiple of algo.collect_steps={self.collect_steps}, and at least "
                f"algo.warmup_steps={self.warmup_steps}.",
                "algo.adapt_steps",
            )

    def why_no_hook(self, hook: str) -> str | None:
        return (
            "meta_td3 adapts a plain TD3 to each task, also when it is scored from the policy "
            "alone, and so takes no components. Use td3"
        )

    def for_one_task(self) -> TD3Config:
        shared = {each.name: getattr(self, each.name) for each in dataclasses.fields(TD3Config)}
        # Each step may be an episode, whose first observation takes a row too.
        shared["replay"] = ReplayConfig(size=2 * max(self.adapt_steps, self.test_steps, 8))
        return TD3Config(**shared)

    def with_stacked_frames(self, frames: int) -> Self:
        return self  # A task's few steps are kept whole.

    def fitted_to(self, num_envs: int) -> Self:
        self.for_one_task().fitted_to(1)
        rounds = max(round(self.tasks_per_step / num_envs), 1)
        return dataclasses.replace(self, tasks_per_step=rounds * num_envs)

    def steps_per_iteration(self) -> int:
        return self.tasks_per_step * (self.adapt_steps + self.test_steps)

    def key_that_chooses_starts(self) -> str | None:
        return "algo.tasks"

    def reset_options(self) -> list[dict[str, Any]]:
        ranges = self.tasks.ranges
        ends = [{name: bounds[end] for name, bounds in ranges.items()} for end in (0, 1)]
        return [{"task": task} for task in (*ends, *self.tasks.held_out)]

    def check(self, spaces: Spaces) -> None:
        super().check(spaces)
        if not self.tasks.ranges:
            raise ConfigError(
                "no task family is declared. Give ranges, as in '+algo.tasks.ranges.mass=[1,2]', "
                "or use env=pendulum_family.",
                "algo.tasks.ranges",
            )

    def buffer_bytes(self, spaces: Spaces) -> tuple[str, int]:
        return "algo.adapt_steps", self.tasks_per_step * self.for_one_task().buffer_bytes(spaces)[1]

    def buffer_bytes_within(self, spaces: Spaces, steps: int | None) -> tuple[str, int]:
        return self.buffer_bytes(spaces)  # Each iteration fills its tasks' buffers.
