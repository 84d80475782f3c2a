"""The `env` section of the config."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from ..common.handover import FACTORY
from ..common.imports import suggest
from ..contracts import ConfigError, Positive, Section, Target, keys_of
from .wrappers import SHORT_NAMES


@dataclass(frozen=True, kw_only=True)
class EnvConfig(Section):
    family: str | None = None
    """Envs of one family share a recipe: `recipe/<algo>/<family>.yaml`."""
    library: Literal["gymnasium", "atari", "envpool", "minigrid", "robotics", "pettingzoo"] = (
        "gymnasium"
    )
    """Who knows `id`."""
    id: str | None = None
    """A registered id, an Atari game or PettingZoo's module. `module:Id-v0` imports the module."""
    entry_point: str | None = None
    """`module:callable`, a class or factory to use in place of `id`."""
    kwargs: dict[str, Any] = field(default_factory=dict)
    """Arguments for the env."""
    per_env: dict[str, int | list[Any]] = field(default_factory=dict)
    """Arguments that follow an env's global index: a number to add it to, or a list."""
    wrappers: list[Target] = field(default_factory=list)
    """Wrappers, innermost first: a short name or an import path, or `_target_` and arguments."""
    seat: str | None = None
    """In a turn-based PettingZoo game, the player to train against random ones, or `any`."""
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
        if self.library in ("minigrid", "robotics", "pettingzoo") and self.batched:
            raise ConfigError(
                f"{self.library} has no batched envs. Set it to false.", "env.batched"
            )
        if self.seat is not None and (self.library != "gymnasium" or self.batched):
            raise ConfigError(
                "it makes an env for one player. Use env=gym, with the game's factory as "
                "env.entry_point.",
                "env.seat",
            )
        if self.per_env and self.batched:
            raise ConfigError(
                "a batched env is made once for many indices. Remove it.", "env.per_env"
            )
        for name in (name for name, values in self.per_env.items() if values == []):
            raise ConfigError(
                "the list is empty. Give a value for each env.", f"env.per_env.{name}"
            )
        for name in self.per_env.keys() & self.kwargs.keys():
            raise ConfigError(f"env.kwargs.{name} is set too. Remove one.", f"env.per_env.{name}")
        for wrapper in self.wrappers:
            self._check_wrapper(keys_of(wrapper).get("_target_"))

    def _check_wrapper(self, name: object) -> None:
        if not isinstance(name, str) or "." in name or ":" in name:
            return
        if name not in SHORT_NAMES:
            hint = f"{suggest(name, SHORT_NAMES)} Name any other as module:name."
            raise ConfigError(f"no wrapper is called {name}. {hint}", "env.wrappers")
        if self.library == "pettingzoo":
            raise ConfigError(
                f"{name} wraps an env of one agent. Give a PettingZoo wrapper's import path.",
                "env.wrappers",
            )
        if self.batched:
            raise ConfigError(
                f"{name} wraps a single env, and this one is batched. Give a vector wrapper's "
                "import path, or use an env that is not batched.",
                "env.wrappers",
            )

    def check_per_env(self, needed: Mapping[str, int]) -> None:
        """`needed` counts the envs by what they are for."""
        for name, values in self.per_env.items():
            if isinstance(values, list) and len(values) < (total := sum(needed.values())):
                uses = ", ".join(f"{count} for {use}" for use, count in needed.items() if count)
                raise ConfigError(
                    f"it lists {len(values)}, and the run has {total} envs: {uses}. Add values, "
                    "or use fewer envs.",
                    f"env.per_env.{name}",
                )

    def has_values_for(self, index: int) -> bool:
        return all(isinstance(each, int) or index < len(each) for each in self.per_env.values())

    def at(self, index: int) -> "EnvConfig":
        """The config of the one env at a global index, with all its arguments in `kwargs`."""
        own = {
            name: values[index] if isinstance(values, list) else values + index
            for name, values in self.per_env.items()
        }
        return replace(self, kwargs={**self.kwargs, **own}, per_env={})

    @property
    def label(self) -> str:
        return str(self.id or self.entry_point).removeprefix(FACTORY)
