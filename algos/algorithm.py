"""What the loop asks of an algorithm."""

from abc import ABCMeta, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from ..contracts import Communicator, Envs, Metrics, RunError, Spaces, State, derive_seed
from .backend.compiler import Compiler
from .backend.optimizers import Adam
from .backend.updater import Loss, Updater
from .component import Component, Components
from .config import AlgoConfig
from .data.circular_buffer import CircularBuffer
from .data.collector import Collector
from .mistakes import warn_of_idle_hooks
from .policy import Policy
from .state.attributes import Attributes
from .state.parts import dotted
from .state.saving import Baseline, Saver

_CHUNK = 8192


@dataclass(frozen=True)
class Context:
    """Where a learner runs. `envs` and `env_indices` are this rank's, and `num_envs` counts all."""

    spaces: Spaces
    seed: int
    num_envs: int
    env_indices: range
    comm: Communicator
    device: torch.device
    compiler: Compiler
    envs: Envs


class _TracksState(ABCMeta):
    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        learner = super().__call__(*args, **kwargs)
        if not hasattr(learner, "components"):
            raise RunError(f"{cls.__name__}.__init__ must call super().__init__(config, context).")
        learner._track_state()  # Only now has the last subclass's constructor ended.
        return learner


class Algorithm(metaclass=_TracksState):
    """A learner. Each rank has one, and between iterations all of them hold the same state.

    That state is whatever it holds as attributes, as docs/methods.md describes.
    """

    Config: ClassVar[type[AlgoConfig]]
    policy: Policy
    # Whether the last iteration imitated something else, and so played no episodes of its own.
    imitated = False
    # Attributes with a row for each of this rank's envs. A subclass's add to those of its bases.
    per_env: ClassVar[tuple[str, ...]] = ()
    # Attributes that are neither saved nor made equal over the ranks, such as caches. Likewise.
    transient: ClassVar[tuple[str, ...]] = ("_attributes", "_has_users_code", "_is_checked")
    _attributes: Attributes
    _is_checked: bool

    def __init__(self, config: Any, context: Context) -> None:
        self.config = config
        self.context = context
        self.policy = self.make_policy(config, context.spaces)
        self.policy.load_state_dict(context.comm.broadcast(self.policy.state_dict()))
        self.policy.to(context.device).compiler = context.compiler
        self.components = Components()
        self._iterations = 0

    @classmethod
    @abstractmethod
    def make_policy(cls, config: Any, spaces: Spaces) -> Policy:
        """A new policy. Loading a run calls this too, with no env at hand."""

    @property
    def lanes_per_env(self) -> int:
        """The samples that an env's step gives, which for a team is one for each agent."""
        return 1

    @property
    def sample_spaces(self) -> Spaces:
        """Those of one sample, which for a team are one agent's."""
        return self.context.spaces

    @abstractmethod
    def iterate(self, collector: Collector, progress: float) -> Metrics:
        """Gather experience and learn from it. `progress` is the share of the budget used.

        The metrics must be the same on every rank. `updates` counts the minibatches so far.
        """

    def run_iteration(self, collector: Collector, progress: float) -> Metrics:
        """`iterate`, and then what a user's code needs to stay alike on all ranks."""
        if not self._has_users_code:
            return self.iterate(collector, progress)
        comm = self.context.comm
        # Not `torch.manual_seed` on a CPU, which takes longer than a small iteration.
        generators = torch.default_generator if self.context.device.type == "cpu" else torch
        generators.manual_seed(derive_seed(self.context.seed, "torch", comm.rank, self._iterations))
        metrics = self.iterate(collector, progress)
        self._iterations += 1
        if not self._is_checked:  # A mistake shows now, and not at the first checkpoint.
            self._check_trained()
            self._is_checked = True
        if comm.size > 1:
            self._attributes.make_equal(["components"] if self._saves_itself() else None)
            metrics = comm.broadcast(_mean_metrics(comm.gather(metrics)))
        return metrics

    def set_up_components(self, *built_in: Component) -> None:
        """A core calls it in its constructor, before it makes updaters that components may join."""
        if built_in or self.config.components:
            self.components.set_up(self, built_in)

    def joined_parameters(self, losses: Collection[str]) -> list[Tensor]:
        """What components add to the named losses: their parameters that nothing else trains."""
        if not (joining := self.components.joining(losses).values()):
            return []
        (saver := Saver(self._baseline(), is_first=True)).state()
        taken = {*saver.optimized, *self.policy.parameters()}
        own = dict.fromkeys(each for component in joining for each in component.parameters())
        return [each for each in own if each.requires_grad and each not in taken]

    def updater_for(
        self, network: nn.Module, loss: Loss, max_grad_norm: float | None = None
    ) -> Updater:
        """Adam on a network of a component's own, to be stepped with `Updater.fit`."""
        context = self.context
        parameters = network.to(context.device).parameters()
        machinery = (Adam(), context.comm, context.compiler, _CHUNK)
        return Updater(network, parameters, loss, *machinery, max_grad_norm, context.seed)

    def state_dict(self) -> State:
        """All state beside the policy's that is the same on every rank."""
        state = self._attributes.state()
        return {"attributes": {name: each for name, each in state.items() if name != "policy"}}

    def load_state_dict(self, state: State) -> None:
        stored = state.get("attributes", {})
        # A resume may switch a key's component on or off.
        components = {name: stored.get("components", {}).get(name, {}) for name in self.components}
        self._attributes.load(stored | {"components": components})

    def take_units(self, units: State) -> None:
        """For `init_from`: the source's critics predict returns only in the units that they had."""
        if (name := self.config.attribute_with_units()) in units:
            self._attributes.load({name: units[name]})

    def env_states(self) -> dict[int, State]:
        """State that belongs to single envs, by global index, so that it can change ranks."""
        return self._attributes.env_states()

    def load_env_states(self, states: Mapping[int, State]) -> None:
        self._attributes.load_env_states(states)

    def spread_env_states(
        self, states: Mapping[int, State], fill: Callable[[Sequence[CircularBuffer]], None]
    ) -> None:
        """In place of `load_env_states` where a resume adds envs. It is given every stored env's.

        Their rings have no rows yet. `fill` reads some, and all ranks must call it equally often.
        """
        self.load_env_states({i: states[i] for i in self.context.env_indices if i in states})

    def _track_state(self) -> None:
        baseline, context = self._baseline(), self.context
        self._has_users_code, self._is_checked = bool(baseline.own_modules), False
        if self._has_users_code and context.comm.rank == 0:
            warn_of_idle_hooks([self, *self.components.values()], baseline.own_modules)
        self._attributes = Attributes(baseline, context.env_indices, context.comm)
        if self._has_users_code and context.comm.size > 1:
            only = ["components"] if self._saves_itself() else None
            self._attributes.make_equal(only, average=False)

    def _baseline(self) -> Baseline:
        classes = (cls for each in (self, *self.components.values()) for cls in type(each).__mro__)
        modules = {cls.__module__ for cls in classes if _is_users(cls.__module__)}
        given = [self.context, self.context.comm, self.context.envs]
        return Baseline(self, given, modules, is_strict=not self._saves_itself())

    def _saves_itself(self) -> bool:
        """A learner with state methods of its own also keeps its ranks alike on its own."""
        cls = type(self)
        return cls.state_dict is not Algorithm.state_dict or _is_users(cls.env_states.__module__)

    def _check_trained(self) -> None:
        """A layer that a user's loss may read must be trained, or else frozen on purpose."""
        has_users_loss = _is_users(getattr(type(self), "loss", Algorithm).__module__)
        joining = self.components.joining(self.config.joinable_losses)
        for path in self._attributes.untrained():
            is_learners = has_users_loss and path[0] != "policy"
            if path[1] in joining if path[0] == "components" else is_learners:
                raise RunError(
                    f"nothing trains {type(self).__name__}.{dotted(path)}. Make it in a "
                    "component's `setup`, give it to an optimiser, or freeze it with "
                    "`requires_grad_(False)`."
                )


def _is_users(module: str) -> bool:
    return module.partition(".")[0] not in ("drillbook", "torch", "builtins", "typing")


def _mean_metrics(ranks: Sequence[Metrics]) -> Metrics:
    """Those that are equal already stay as they are, so that a count stays an integer."""
    values = {name: [own[name] for own in ranks if name in own] for each in ranks for name in each}
    return {k: v[0] if len(set(v)) == 1 else float(np.mean(v)) for k, v in values.items()}
