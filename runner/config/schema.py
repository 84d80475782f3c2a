"""Every key of a run's config, with its type, default and meaning."""

import math
import re
from dataclasses import dataclass, field, replace
from typing import Literal

from ...algos.config import AlgoConfig
from ...contracts import (
    ConfigError,
    Count,
    CountOrZero,
    Positive,
    Section,
    Target,
    derive_seed,
)
from ...envs.config import EnvConfig
from .data_schema import DataConfig
from .launcher_schema import LauncherConfig
from .objective_schema import ObjectiveConfig, check_objective
from .training_schema import CheckpointConfig, CurriculumConfig, EvalConfig, LogConfig, StopConfig
from .trees import merged
from .wandb_schema import WandbConfig

Recipes = bool | Literal["general", "only"]
BUDGETS = ("steps", "episodes", "iterations", "seconds")


@dataclass(frozen=True, kw_only=True)
class RunConfig(Section):
    seed: CountOrZero = 0
    """All randomness follows from it."""
    steps: Count | None = 1_000_000
    """The budget in env steps over all envs and ranks, rounded up to whole iterations.
    For `bc`, `td3_bc` and `iql` it counts updates."""
    episodes: Count | None = None
    """A budget in episodes, which replaces `steps`."""
    iterations: Count | None = None
    """A budget in iterations, which replaces `steps`."""
    seconds: Positive | None = None
    """A budget in seconds of training, which replaces `steps`."""
    num_envs: Count = 1
    """Envs over all ranks."""
    device: str = "auto"
    """`auto`, `cpu`, `cuda`, or one GPU as `cuda:1`. `auto` takes a GPU for large networks."""
    compile: bool | Literal["auto"] = "auto"
    """Compile updates and acting, which takes about a second. `auto` does where that pays."""
    use_recipes: Recipes = True
    """Apply the general settings, and the tuned values for this env and its family. `general` is
    the first alone, `only` the second alone, and false gives the papers' settings."""
    init_from: str | None = None
    """A run folder whose weights, normaliser and network settings this run starts from."""
    init_checkpoint: Literal["latest", "best"] | CountOrZero = "latest"
    """Which of that run's checkpoints: `latest`, `best` or a step."""
    overwrite: bool = False
    """Replace a run that the folder already holds."""
    algo: AlgoConfig
    """The algorithm, chosen with `algo=`."""
    env: EnvConfig
    """The env, chosen with `env=`."""
    data: DataConfig = field(default_factory=DataConfig)
    """A log of steps, for `bc`, `td3_bc` and `iql`, or for an off-policy learner beside its own."""
    launcher: LauncherConfig = field(default_factory=LauncherConfig)
    """Where the run is placed, chosen with `launcher=`."""
    eval: EvalConfig = field(default_factory=EvalConfig)
    """Evaluation during training."""
    objective: ObjectiveConfig = field(default_factory=ObjectiveConfig)
    """What makes one policy better than another: for the best checkpoint, stopping and a search."""
    stop: StopConfig = field(default_factory=StopConfig)
    """Rules that finish a run before its budget is used."""
    curriculum: CurriculumConfig = field(default_factory=CurriculumConfig)
    """Lessons of rising difficulty, for an env that takes reset options."""
    checkpoint: CheckpointConfig = field(default_factory=CheckpointConfig)
    """When to save."""
    log: LogConfig = field(default_factory=LogConfig)
    """What the metrics rows hold."""
    wandb: WandbConfig = field(default_factory=WandbConfig)
    """Weights & Biases."""
    callbacks: list[Target] = field(default_factory=list)
    """Your own callbacks: an import path, or `_target_` with `every` and arguments."""

    def __post_init__(self) -> None:
        others = [name for name in BUDGETS[1:] if getattr(self, name) is not None]
        if len(others) > 1:
            raise ConfigError(
                f"{others[0]} is set too, and a run has one budget. For a second limit, "
                "use stop.episodes or stop.seconds.",
                others[1],
            )
        object.__setattr__(self, "device", self.device.lower())
        is_unread = "${" in self.device  # `check` and `diff` read no variable.
        if not (is_unread or re.fullmatch(r"auto|cpu|cuda(:(0|[1-9][0-9]{0,2}))?", self.device)):
            raise ConfigError("write auto, cpu, cuda, or one GPU as cuda:1.", "device")
        if self.steps is None and not others:
            raise ConfigError(f"the run has no budget. Set one of {', '.join(BUDGETS)}.", "steps")
        if self.init_checkpoint != "latest" and not self.init_from:
            raise ConfigError("no run is named. Set init_from=DIR.", "init_checkpoint")
        check_objective(self.objective, self.stop, self.eval, self.log, bool(self.callbacks))
        if self.env.on_timeout == "restart" and not self.launcher.workers:
            raise ConfigError(
                "only an env in a worker can be restarted. Use launcher=subproc, or set "
                "launcher.env_workers.",
                "env.on_timeout",
            )
        if self.wandb.wants_videos:
            self._check_videos()
        if (key := self.algo.key_that_plays_no_episodes()) and (
            self.episodes or self.curriculum.lessons
        ):
            raise ConfigError(
                "no episode is played, and the budget or the curriculum waits for them. Lower it.",
                key,
            )
        if self.curriculum.lessons and self.algo.key_that_chooses_starts() == "algo.hard_seeds":
            raise ConfigError(
                "a seed that failed in one lesson is another episode in the next. Leave out one "
                "of this and curriculum.lessons.",
                "algo.hard_seeds",
            )

    def _check_videos(self) -> None:
        if self.eval.on_training_env:
            raise ConfigError(
                "a video needs an env of its own, which eval.on_training_env rules out. "
                "Set it to 0.",
                "wandb.video.every",
            )
        replayable = self.env.replay_on_resume and not self.env.batched
        if self.wandb.video.episode == "training" and not replayable:
            raise ConfigError(
                "a training episode is filmed by replaying it, which env.batched and "
                "env.replay_on_resume=false rule out. Use evaluation.",
                "wandb.video.episode",
            )

    @property
    def budget(self) -> tuple[str, float]:
        """The unit and the amount."""
        unit = next(name for name in reversed(BUDGETS) if getattr(self, name) is not None)
        return unit, getattr(self, unit)

    @property
    def workers_per_rank(self) -> int:
        """No more start than there are envs."""
        return min(self.launcher.workers, math.ceil(self.num_envs / self.launcher.ranks))

    @property
    def env_seed(self) -> int:
        """Evaluation and videos repeat a run's episodes only with the same."""
        return derive_seed(self.seed, "envs")

    @property
    def evaluation_env(self) -> EnvConfig:
        return replace(self.env, kwargs=merged(self.env.kwargs, self.eval.kwargs))
