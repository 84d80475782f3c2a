"""Every key of a run's config, with its type, default and meaning."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from ...algos.config import AlgoConfig
from ...contracts import (
    ConfigError,
    Count,
    CountOrZero,
    Fraction,
    NonNegative,
    Positive,
    Section,
    Target,
    derive_seed,
)
from ...envs.config import EnvConfig
from .trees import merged

BUDGETS = ("steps", "episodes", "iterations", "seconds")


@dataclass(frozen=True, kw_only=True)
class LauncherConfig(Section):
    name: Literal["mpi", "subproc", "local"] = "mpi"
    """`mpi` starts ranks, `subproc` env workers, and `local` nothing."""
    num_cpu: Count | None = None
    """MPI ranks, or env workers under `subproc`. By default 1, or the size of a joined world."""
    env_workers: CountOrZero = 0
    """Env worker processes of each MPI rank."""
    threads: Count | None = None
    """Torch threads of each rank. By default the cores divided by the ranks."""
    spin: bool = False
    """Idle threads keep their cores: up to twice as quick, and far slower on a busy machine."""
    bind_to: Literal["none", "core", "hwthread", "socket", "numa"] = "none"
    """What `mpiexec` binds each rank to."""
    hostfile: str | None = None
    """A host file for `mpiexec`. Its first host must see the run folder."""
    mpiexec: str | None = None
    """The `mpiexec` to use. By default the one beside this Python, or else the one on PATH."""
    mpiexec_args: list[str] = field(default_factory=list)
    """Further arguments for `mpiexec`."""

    def __post_init__(self) -> None:
        if self.name == "local" and (self.num_cpu or 1) > 1:
            raise ConfigError(
                "launcher=local is one process. Use launcher=mpi or launcher=subproc.",
                "launcher.num_cpu",
            )
        if self.name != "mpi" and self.env_workers:
            raise ConfigError(
                "it is for MPI ranks. Use launcher=mpi, or launcher=subproc with launcher.num_cpu.",
                "launcher.env_workers",
            )

    @property
    def ranks(self) -> int:
        return (self.num_cpu or 1) if self.name == "mpi" else 1

    @property
    def workers(self) -> int:
        return (self.num_cpu or 1) if self.name == "subproc" else self.env_workers


@dataclass(frozen=True, kw_only=True)
class EvalConfig(Section):
    every: CountOrZero = 0
    """Steps between evaluations, or 0 for none. If there are any, the final policy gets one."""
    final: bool = True
    """Evaluate the final policy even if `every` is 0. The training envs are closed first."""
    episodes: Count = 10
    """Episodes of one evaluation. Their seeds are the same each time."""
    deterministic: bool = True
    """Take the deterministic (greedy) actions, or else sample them."""
    max_steps: Count = 30_000
    """An episode is stopped and scored after this many steps."""
    kwargs: dict[str, Any] = field(default_factory=dict)
    """Arguments for the evaluation envs, on top of `env.kwargs`."""
    on_training_env: bool = False
    """Use the training envs, whose episodes then start afresh: for a one-of-a-kind simulator."""

    def __post_init__(self) -> None:
        if self.on_training_env and self.kwargs:
            raise ConfigError(
                "the training envs already have their arguments. Drop eval.on_training_env.",
                "eval.kwargs",
            )

    @property
    def enabled(self) -> bool:
        return self.final or self.every > 0


@dataclass(frozen=True, kw_only=True)
class StopConfig(Section):
    mean_return: float | None = None
    """Finish at this return: the evaluation's with `eval.every`, or else a full log window's."""
    episodes: Count | None = None
    """Finish after this many training episodes."""
    seconds: Positive | None = None
    """Finish after this many seconds of training."""
    patience: Count | None = None
    """Finish after this many evaluations in a row without a new best."""


@dataclass(frozen=True, kw_only=True)
class CurriculumConfig(Section):
    lessons: list[dict[str, Any]] = field(default_factory=list)
    """The env's reset options for each lesson, from the easiest on. Evaluation gives none."""
    score: Literal["success_rate", "return"] = "success_rate"
    """What a lesson is judged by."""
    threshold: float | list[float] = 0.9
    """The mean score that passes a lesson, or one for each."""
    window: Count = 20
    """How many of a lesson's latest episodes that mean is over."""
    shares: list[Fraction] = field(default_factory=lambda: [0.25, 0.25, 0.5])
    """The probabilities of the first lesson not yet passed, of the one before it, and so on. What
    is left over is spread over those that are passed."""
    iterations: Count = 5
    """Iterations from one draw of a lesson to the next. Those that imitate do not count."""
    finish: bool = True
    """Finish when the last lesson is passed, or else stay with that one."""

    def __post_init__(self) -> None:
        if isinstance(self.threshold, list) and len(self.threshold) != len(self.lessons):
            raise ConfigError(
                f"it lists {len(self.threshold)}, for {len(self.lessons)} lessons. Give one for "
                "each, or one number for all.",
                "curriculum.threshold",
            )
        if not self.shares or not self.shares[0] or sum(self.shares) > 1 + 1e-9:
            raise ConfigError(
                "they must begin above 0, and add up to at most 1.", "curriculum.shares"
            )


@dataclass(frozen=True, kw_only=True)
class CheckpointConfig(Section):
    every: CountOrZero = 100_000
    """Steps between checkpoints, or 0 for none. The best and the final one are always saved."""
    seconds: NonNegative = 180.0
    """After this long without a checkpoint, an interim one is saved. 0 for never."""
    keep: Count = 3
    """How many of the newest checkpoints stay, beside the best and each that finished the run."""


@dataclass(frozen=True, kw_only=True)
class LogConfig(Section):
    every: CountOrZero = 0
    """Steps between metrics rows, or 0 for a row in every iteration."""
    window: Count = 100
    """How many of the latest episodes `episode/*` averages."""
    info: list[str] = field(default_factory=list)
    """Numbers in `info` to log as `info/*` and in monitor.csv: last, sum and maximum."""
    tensorboard: bool = False
    """Also write TensorBoard's event files."""


@dataclass(frozen=True, kw_only=True)
class VideoConfig(Section):
    every: CountOrZero = 0
    """Steps between videos, or 0 for none. Needs the video extra."""
    episode: Literal["evaluation", "training"] = "evaluation"
    """Film the first evaluation episode, or the training episode that the first env is in."""
    max_steps: Count = 500
    """A video ends after this many steps. Training waits while it is made."""


@dataclass(frozen=True, kw_only=True)
class WandbConfig(Section):
    mode: Literal["auto", "online", "offline", "disabled"] = "auto"
    """`auto` is online when logged in and the server answers, and offline otherwise."""
    project: str = "drillbook"
    """The project that the run appears in."""
    entity: str | None = None
    """The user or team, by default that of the login."""
    group: str | None = None
    """Runs of one group are shown together."""
    tags: list[str] = field(default_factory=list)
    """Labels to filter by."""
    video: VideoConfig = field(default_factory=VideoConfig)
    """Videos of episodes during the run."""

    @property
    def wants_videos(self) -> bool:
        return self.video.every > 0 and self.mode != "disabled"


@dataclass(frozen=True, kw_only=True)
class RunConfig(Section):
    seed: CountOrZero = 0
    """All randomness follows from it."""
    steps: Count | None = 1_000_000
    """The budget in env steps over all envs and ranks, rounded up to whole iterations."""
    episodes: Count | None = None
    """A budget in episodes, which replaces `steps`."""
    iterations: Count | None = None
    """A budget in iterations, which replaces `steps`."""
    seconds: Positive | None = None
    """A budget in seconds of training, which replaces `steps`."""
    num_envs: Count = 1
    """Envs over all ranks."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """`auto` takes a GPU for images and very wide networks, where it is the faster one."""
    compile: bool | Literal["auto"] = "auto"
    """Compile updates and acting, which takes about a second. `auto` does where that pays."""
    use_recipes: bool = True
    """Apply the tuned values for this algorithm on this env and its family."""
    init_from: str | None = None
    """A run folder whose latest weights and normaliser this run starts from."""
    overwrite: bool = False
    """Replace a run that the folder already holds."""
    algo: AlgoConfig
    """The algorithm, chosen with `algo=`."""
    env: EnvConfig
    """The env, chosen with `env=`."""
    launcher: LauncherConfig = field(default_factory=LauncherConfig)
    """Where the run is placed, chosen with `launcher=`."""
    eval: EvalConfig = field(default_factory=EvalConfig)
    """Evaluation during training."""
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
        if self.steps is None and not others:
            raise ConfigError(f"the run has no budget. Set one of {', '.join(BUDGETS)}.", "steps")
        if self.stop.patience and not self.eval.every:
            raise ConfigError("it counts evaluations. Set eval.every.", "stop.patience")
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
