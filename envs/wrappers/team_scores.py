"""The innermost wrapper of a PettingZoo env. Importing this needs the pettingzoo extra."""

from typing import Any

from pettingzoo.utils import BaseParallelWrapper  # type: ignore[import-untyped]

from ..conformance import step_result
from ..teams import team_reward
from .scores import KeepsScore


class TeamScoreKeeper(BaseParallelWrapper, KeepsScore):  # type: ignore[misc]
    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        self.raw_return = 0.0
        return self.env.reset(seed=seed, options=options)

    def step(self, actions: Any) -> Any:
        acting = list(self.env.agents)
        result = step_result(self.env.step(actions))
        self.raw_return += team_reward(result[1], acting)[0]
        return result
