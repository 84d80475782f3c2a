"""A baseline's run has one empty iteration, and then the evaluation that any run ends with."""

from ...contracts import Metrics, Spaces
from ..algorithm import Algorithm
from ..data.collector import Collector
from .config import RandomConfig, ScriptedConfig
from .policy import RandomPolicy, ScriptedPolicy


class Baseline(Algorithm):
    def iterate(self, collector: Collector, progress: float) -> Metrics:
        return {}


class Random(Baseline):
    Config = RandomConfig

    @classmethod
    def make_policy(cls, config: RandomConfig, spaces: Spaces) -> RandomPolicy:
        return RandomPolicy(spaces)


class Scripted(Baseline):
    Config = ScriptedConfig

    @classmethod
    def make_policy(cls, config: ScriptedConfig, spaces: Spaces) -> ScriptedPolicy:
        return ScriptedPolicy(spaces, config.function())
