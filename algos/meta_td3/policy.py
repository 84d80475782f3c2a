"""The meta weights, as a policy that adapts before it is scored."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...contracts import Envs, Spaces, derive_seed
from ..data.collector import Collector
from ..ddpg.policy import DeterministicPolicy
from ..policy import Policy
from .adaptation import Adapter, SideBySide, Task
from .config import MetaTD3Config


class MetaPolicy(DeterministicPolicy):
    def __init__(self, config: MetaTD3Config, spaces: Spaces) -> None:
        super().__init__(config, spaces)
        self._tasks = config.tasks
        self.adapter = Adapter(config)

    def draw_task(self, seed: int) -> Task:
        rng = np.random.default_rng(seed)
        return {name: rng.uniform(a, b) for name, (a, b) in sorted(self._tasks.ranges.items())}

    def held_out_task(self, seed: int) -> Task:
        listed = self._tasks.held_out
        return listed[seed % len(listed)] if listed else self.draw_task(derive_seed(seed, "held"))

    def evaluation_options(self, seed: int) -> dict[str, Any]:
        return {"task": self.held_out_task(seed)}

    def adapted(self, envs: Envs, seeds: Sequence[int]) -> Policy:
        tasks = [self.held_out_task(seed) for seed in seeds]
        learners = self.adapter.adapt(self, Collector(envs, seeds[0]), tasks, seeds)
        return SideBySide([each.policy for each in learners])
