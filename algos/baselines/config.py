"""The baselines' configs. Nothing here imports torch."""

import functools
from dataclasses import dataclass
from typing import Any, ClassVar

from ...common.imports import bind_target
from ...contracts import ConfigError, Spaces, Target
from ..config import AlgoConfig


@dataclass(frozen=True, kw_only=True)
class BaselineConfig(AlgoConfig):
    agents: ClassVar[None] = None  # It drives a team too, and has no keys for that.

    def key_that_plays_no_episodes(self) -> str | None:
        return "algo.name"


@dataclass(frozen=True, kw_only=True)
class RandomConfig(BaselineConfig):
    pass


@dataclass(frozen=True, kw_only=True)
class ScriptedConfig(BaselineConfig):
    policy: Target | None = None
    """`module:function`, from an observation to an action, or `_target_` with further arguments."""

    structural = (*BaselineConfig.structural, "policy")

    def check(self, spaces: Spaces) -> None:
        self.function()

    def function(self) -> functools.partial[Any]:
        if self.policy is None:
            raise ConfigError(
                "name a function from an observation to an action, as module:function.",
                "algo.policy",
            )
        return bind_target(self.policy, "algo.policy", positional=1)
