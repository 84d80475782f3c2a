"""Components: parts that join a learner through hooks, so that one file serves every learner."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar, Self

import torch
from pydantic import ValidationError, validate_call
from torch import Tensor, nn

from ..common.imports import bind_target
from ..contracts import (
    Array,
    Communicator,
    ConfigError,
    Envs,
    EpisodeStart,
    Metrics,
    RunError,
    Spaces,
    Target,
    derive_seed,
)
from .backend.updater import Batch
from .config import AlgoConfig, component_target
from .data.collector import Collector
from .data.rollout import Ending

_KEY = "algo.components"
HOOKS = ("choose_start", "choose_goal", "rewards", "augment", "loss", "update", "observe_episodes")


class Component(nn.Module):
    """It runs on every rank, and every method is optional. docs/methods.md is the reference.

    What it holds as attributes is saved, restored and kept equal over the ranks.
    """

    # The learner's loss that `loss` is added to: "actor" or "critic".
    joins: ClassVar[str] = "actor"
    # Attributes with a row for each of this rank's envs, which are never made equal.
    per_env: ClassVar[tuple[str, ...]] = ()
    # Attributes that a resume can do without, which are neither saved nor made equal.
    transient: ClassVar[tuple[str, ...]] = ()
    # Whether the observation normaliser also sees the rows of `augment`.
    normalizer_sees_copies = True
    # The numbers in each step's `info` that `rewards` and `update` are given, as "info/KEY".
    info_keys: tuple[str, ...] = ()

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        component = super().__new__(cls)
        nn.Module.__init__(component)  # So a subclass's `__init__` need not call ours.
        return component

    def __init__(self) -> None:
        """Its arguments are the other keys beside `_target_`, checked by their annotations."""

    def check(self, config: Any, spaces: Spaces) -> None:
        """Raise `ConfigError` for an algorithm's config or an env that it cannot work with."""

    def setup(self, learner: Any, envs: Envs) -> None:
        """Make its networks and updaters. torch is seeded for it, alike on every rank."""

    def choose_start(self, index: int, start: EpisodeStart) -> EpisodeStart:
        """The seed and reset options of env `index`'s next episode. It uses no collectives."""
        return start

    def choose_goal(self, index: int, observation: Array, start: EpisodeStart) -> Array | None:
        """After the reset, a goal for the env's `set_goal`. It uses no collectives."""
        return None

    def rewards(self, transitions: Batch) -> Tensor:
        """The rewards to learn from, [n]: on-policy after collecting, off-policy at sampling."""
        return transitions["rewards"]

    def augment(self, batch: Batch) -> Batch:
        """A further copy of the batch's rows, as those of its columns that differ."""
        return {}

    def settings(self, progress: float) -> Mapping[str, float]:
        """Numbers for `loss` that change over training."""
        return {}

    def loss(self, outputs: Batch, batch: Batch, settings: Batch) -> Batch:
        """Named terms, [n] or []. "loss" is added to the learner's, and all are logged."""
        raise NotImplementedError

    def update(self, transitions: Batch, progress: float) -> Metrics | None:
        """Learn from the iteration's new steps, and return any metrics."""
        return None

    def observe_episodes(self, endings: Sequence[Ending]) -> Metrics | None:
        """The episodes of all ranks that ended in this iteration, by time and then by env."""
        return None


def has_hook(component: Component, hook: str) -> bool:
    return getattr(type(component), hook) is not getattr(Component, hook)


def make_component(target: Target) -> Component:
    create = bind_target(component_target(target), _KEY)
    cls: Any = create.func
    if not (isinstance(cls, type) and issubclass(cls, Component)):
        raise ConfigError(f"{cls.__name__} must be a subclass of drillbook.Component.", _KEY)
    rules: Any = {"arbitrary_types_allowed": True, "allow_inf_nan": False}
    component = cls.__new__(cls)
    try:
        validate_call(config=rules)(cls.__init__)(component, **create.keywords)
    except ValidationError as error:
        first = error.errors()[0]
        given = f"{first['loc'][0]}={first['input']}"
        raise ConfigError(f"{cls.__name__} was given {given}. {first['msg']}.", _KEY) from None
    return component


def check_component(
    component: Component, config: AlgoConfig, spaces: Spaces, is_batched: bool
) -> None:
    """Refuse a hook that the learner or the envs would not honour."""
    name = type(component).__name__
    for hook in (each for each in HOOKS if has_hook(component, each)):
        if cause := config.why_no_hook(hook):
            raise ConfigError(f"{name}.{hook} would have no effect: {cause}.", _KEY)
        if is_batched and hook.startswith("choose"):
            raise ConfigError(f"a batched env resets by itself, and ignores {name}.{hook}.", _KEY)
    if has_hook(component, "loss") and component.joins not in config.joinable_losses:
        losses = " or ".join(f'"{each}"' for each in config.joinable_losses)
        raise ConfigError(
            f'{name}.loss joins the "{component.joins}" loss, and {config.name} takes terms only '
            f"for {losses}. Set `joins`, or use another algorithm.",
            _KEY,
        )
    if component.info_keys and hasattr(config, "agents"):
        raise ConfigError(f"{name} reads each step's info, which a team's steps lack.", _KEY)
    component.check(config, spaces)


def check_components(config: AlgoConfig, spaces: Spaces, is_batched: bool) -> None:
    """Those of `algo.components`, before anything starts."""
    with torch.random.fork_rng([]):
        for target in config.components:
            check_component(make_component(target), config, spaces, is_batched)


class Components(dict[str, Component]):
    """A learner's components by name, with each hook chained over them in their order."""

    def set_up(self, learner: Any, built_in: Iterable[Component]) -> None:
        """Those that the config's own keys build come first, and then `algo.components`."""
        config, context = learner.config, learner.context
        for place, each in enumerate([*built_in, *config.components]):
            with torch.random.fork_rng([]):
                seed = derive_seed(context.seed, "component", place)
                torch.default_generator.manual_seed(seed)
                component = each if isinstance(each, Component) else make_component(each)
                check_component(component, config, context.spaces, not context.envs.can_pause)
                self[self._name_for(component)] = component
                component.setup(learner, context.envs)
            component.to(context.device)

    def having(self, *hooks: str) -> list[Component]:
        return [each for each in self.values() if any(has_hook(each, hook) for hook in hooks)]

    def joining(self, losses: Collection[str]) -> dict[str, Component]:
        """Those with a term for one of the named losses."""
        return {k: v for k, v in self.items() if has_hook(v, "loss") and v.joins in losses}

    def steer(self, collector: Collector) -> None:
        """Have the collector ask them how each episode begins, and keep what they read of it."""
        if keys := [key for each in self.values() for key in each.info_keys]:
            collector.keep_info(keys)
        if self.having("choose_start"):
            collector.on_episode_start = self._choose_start
        if self.having("choose_goal"):
            collector.choose_goal = partial(self._choose_goal, collector.envs)

    @torch.no_grad()
    def rewards(self, transitions: Batch) -> Tensor:
        rewards = transitions["rewards"]
        for component in self.having("rewards"):
            new = component.rewards(transitions | {"rewards": rewards})
            if getattr(new, "shape", None) != rewards.shape or not isinstance(new, Tensor):
                raise RunError(
                    f"{type(component).__name__}.rewards must return a tensor of the shape "
                    f"{[*rewards.shape]}, and returned {_described(new)}."
                )
            rewards = new.to(rewards.dtype)
        return rewards

    def augment(self, batch: Batch) -> list[Batch]:
        """For each further copy of the batch, the columns that differ."""
        copies = {each: each.augment(dict(batch)) for each in self.having("augment")}
        for component, columns in copies.items():
            for name, column in columns.items():
                if name not in batch or column.shape != batch[name].shape:
                    shapes = {key: [*each.shape] for key, each in batch.items()}
                    raise RunError(
                        f'{type(component).__name__}.augment gave "{name}" as {_described(column)}'
                        f", and may only replace some of {shapes}."
                    )
        return list(copies.values())

    def settings(self, progress: float) -> dict[str, float]:
        """Each under its component's name, so that two may use one word."""
        own = ((name, each.settings(progress)) for name, each in self.items())
        return {f"{name}/{key}": value for name, values in own for key, value in values.items()}

    def add_terms(
        self, losses: Collection[str], terms: Batch, outputs: Batch, batch: Batch, settings: Batch
    ) -> Batch:
        """A learner's `terms`, with those of the components that join one of the named losses.

        If its own are means, then so are these.
        """
        are_means, rows = not terms["loss"].ndim, (len(batch["actions"]),)
        for name, component in self.joining(losses).items():
            prefix = f"{name}/"
            own = {k.removeprefix(prefix): v for k, v in settings.items() if k.startswith(prefix)}
            added = component.loss(outputs, batch, settings | own)
            check_terms(
                f"{type(component).__name__}.loss", added, rows, taken=terms.keys() - {"loss"}
            )
            added = {key: each.mean() if are_means else each for key, each in added.items()}
            total = terms["loss"] + added["loss"]
            terms = terms | {f"{name}_loss": added["loss"]} | added | {"loss": total}
        return terms

    def update(  # type: ignore[override]
        self, transitions: Batch, progress: float, taken: Collection[str] = ()
    ) -> Metrics:
        """`taken` are the names of the learner's own metrics."""
        results = {name: each.update(transitions, progress) for name, each in self.items()}
        return _joined(results, taken)

    def observe_episodes(
        self, endings: Sequence[Ending], comm: Communicator, taken: Collection[str] = ()
    ) -> Metrics:
        """`endings` are this rank's."""
        if not self.having("observe_episodes"):
            return {}
        pooled = [each for part in comm.gather(endings) for each in part]
        pooled = comm.broadcast(sorted(pooled, key=lambda each: (each.time, each.index)))
        return _joined({name: each.observe_episodes(pooled) for name, each in self.items()}, taken)

    def _choose_start(self, index: int, start: EpisodeStart) -> EpisodeStart:
        for component in self.values():
            start = component.choose_start(index, start)
        return start

    def _choose_goal(self, envs: Envs, index: int, start: EpisodeStart) -> Array | None:
        """Each finds the choice of those before it in `start.goal`."""
        observation = envs.latest.observation[index - envs.indices.start]
        for component in self.values():
            if (goal := component.choose_goal(index, observation, start)) is not None:
                start = dataclasses.replace(start, goal=goal)
        return start.goal

    def _name_for(self, component: Component) -> str:
        """Its class's name in snake case, with a number from the second of that name on."""
        name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", type(component).__name__).lower()
        names = (name, *(f"{name}_{number}" for number in range(2, len(self) + 2)))
        return next(each for each in names if each not in self)


def _joined(results: Mapping[str, Metrics | None], taken: Collection[str]) -> Metrics:
    """As Python's own numbers. A name that is in use goes under that of its component."""
    joined: dict[str, float] = {}
    for component, metrics in results.items():
        for name, value in (metrics or {}).items():
            is_used = name in ("loss", "grad_norm", "lr", *taken, *joined)
            number = value.item() if isinstance(value, Tensor) else value
            key = f"{component}_{name}" if is_used else name
            joined[key] = number if type(number) is int else float(number)
    return joined


def check_terms(hook: str, terms: Any, rows: tuple[int, ...], taken: Collection[str] = ()) -> None:
    """What a `loss` returned. Another shape, such as [n, n], comes of unintended broadcasting."""
    if not (isinstance(terms, Mapping) and "loss" in terms):
        raise RunError(f'{hook} must return a dict whose entry "loss" is the term to minimise.')
    for name, term in terms.items():
        if not (isinstance(term, Tensor) and term.shape in (rows, ())):
            shapes = f"{[*rows]} or []" if rows else "[], a mean"
            raise RunError(
                f'{hook} must give "{name}" as a tensor of the shape {shapes}, and gave '
                f"{_described(term)}."
            )
        if name in taken:
            raise RunError(f'{hook} gives "{name}", which is logged already. Rename it.')


def _described(value: Any) -> str:
    return str([*value.shape]) if isinstance(value, Tensor) else f"a {type(value).__name__}"
