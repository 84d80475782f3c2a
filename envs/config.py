"""The `env` section of the config."""

from dataclasses import dataclass, field
from typing import Any, Literal

from ..contracts import ConfigError, Positive, Section, Target


@dataclass(frozen=True, kw_only=True)
class EnvConfig(Section):
    family: str | None = None
    """Envs of one family share a recipe: `recipe/<algo>/<family>.yaml`."""
    library: Literal["gymnasium", "atari", "envpool", "minigrid", "robotics"] = "gymnasium"
    """Who knows `id`."""
    id: str | None = None
    """A registered id or an Atari game. `module:Id-v0` imports the module first."""
    entry_point: str | None = None
    """`module:callable`, a class or factory to use in place of `id`."""
    kwargs: dict[str, Any] = field(default_factory=dict)
    """Arguments for the env."""
    wrappers: list[Target] = field(default_factory=list)
    """Wrappers, innermost first: an import path, or `_target_` and arguments."""
    batched: bool = False
    """Whether the env is a vector env itself. It is then given `num_envs`."""
    step_timeout: Positive | None = None
    """Seconds after which a step counts as hung. A reset gets ten times as long."""
    on_timeout: Literal["fail", "restart"] = "fail"
    """`restart` replaces a hung env, truncates its episode and trains on. Needs env workers."""
    replay_on_resume: bool = True
    """Whether a resume replays the unfinished episodes' actions. Turn it off for a real robot."""

    def __post_init__(self) -> None:
        if self.id is None and self.entry_point is None:
            raise ConfigError("no env is named. Set env.id, or else env.entry_point.", "env.id")
        if self.id is not None and self.entry_point is not None:
            raise ConfigError(
                "env.id is set too. Start from env=gym, or add env.id=null.", "env.entry_point"
            )
        if self.on_timeout == "restart" and self.step_timeout is None:
            raise ConfigError("restart needs a limit. Set env.step_timeout.", "env.on_timeout")
        if self.library == "envpool" and not self.batched:
            raise ConfigError("EnvPool's envs are batched. Set it to true.", "env.batched")
        if self.library == "atari" and self.batched:
            raise ConfigError("for batched Atari games, use env=envpool.", "env.batched")
        if self.library in ("minigrid", "robotics") and self.batched:
            raise ConfigError(
                f"{self.library} has no batched envs. Set it to false.", "env.batched"
            )

    @property
    def label(self) -> str:
        return str(self.id or self.entry_point)
