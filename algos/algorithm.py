"""What the loop asks of an algorithm."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import torch

from ..contracts import Communicator, Metrics, Spaces, State
from .backend.compiler import Compiler
from .config import AlgoConfig
from .data.circular_buffer import CircularBuffer
from .data.collector import Collector
from .policy import Policy


@dataclass(frozen=True)
class Context:
    """Where a learner runs."""

    spaces: Spaces
    seed: int
    num_envs: int
    env_indices: range
    comm: Communicator
    device: torch.device
    compiler: Compiler


class Algorithm(ABC):
    """A learner. Each rank has one, and all of them hold the same weights at all times."""

    Config: ClassVar[type[AlgoConfig]]
    policy: Policy

    def __init__(self, config: Any, context: Context) -> None:
        self.config = config
        self.context = context
        self.policy = self.make_policy(config, context.spaces)
        self.policy.load_state_dict(context.comm.broadcast(self.policy.state_dict()))
        self.policy.to(context.device).compiler = context.compiler

    @classmethod
    @abstractmethod
    def make_policy(cls, config: Any, spaces: Spaces) -> Policy:
        """A new policy. Loading a run calls this too, with no env at hand."""

    @abstractmethod
    def iterate(self, collector: Collector, progress: float) -> Metrics:
        """Gather experience and learn from it. `progress` is the share of the budget used.

        The metrics must be the same on every rank. `updates` counts the minibatches so far.
        """

    def state_dict(self) -> State:
        """All state beside the policy's that is the same on every rank."""
        return {}

    def load_state_dict(self, state: State) -> None:  # noqa: B027
        pass

    def env_states(self) -> dict[int, State]:
        """State that belongs to single envs, by global index, so that it can change ranks."""
        return {}

    def load_env_states(self, states: Mapping[int, State]) -> None:  # noqa: B027
        pass

    def spread_env_states(
        self, states: Mapping[int, State], fill: Callable[[Sequence[CircularBuffer]], None]
    ) -> None:
        """In place of `load_env_states` where a resume adds envs. It is given every stored env's.

        Their rings have no rows yet. `fill` reads some, and all ranks must call it equally often.
        """
        self.load_env_states({i: states[i] for i in self.context.env_indices if i in states})
