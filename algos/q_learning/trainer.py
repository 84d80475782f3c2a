"""Gradient steps on several losses in turns, with the target networks that follow them."""

from collections.abc import Mapping, Sequence
from statistics import fmean

import torch
from torch import Tensor, nn

from ...contracts import Metrics
from ..backend.compiler import Action, Compiler, Stage, run_in_turns
from ..backend.flat import flatten_parameters
from ..backend.updater import Batch, Updater
from ..config import scheduled
from .config import OffPolicyConfig


class Trainer:
    """`updates` counts its minibatches. `share` is this rank's weight in a gradient."""

    transient = ("_targets",)  # The target networks' weights are views of these.

    def __init__(self, config: OffPolicyConfig, compiler: Compiler, share: float) -> None:
        self._config, self._share = config, share
        self.updaters: dict[str, Updater] = {}
        self.updates = 0
        self._lrs: dict[str, float] = {}
        self._periods: dict[str, int] = {}
        # The flat weights of each target network, by the updater whose weights it follows.
        self._targets: dict[str, Tensor] = {}
        self._updating_targets = Stage(self._update_targets, compiler)

    def add(
        self, name: str, updater: Updater, lr: float, every: int, target: nn.Module | None
    ) -> None:
        """It steps on every `every`th minibatch, after those that were added before it."""
        self.updaters[name], self._lrs[name], self._periods[name] = updater, lr, every
        if target is not None:
            self._targets[name] = flatten_parameters([*target.parameters()])

    def train(
        self, batch: Batch, minibatches: Tensor, progress: float, settings: Mapping[str, float]
    ) -> Metrics:
        """Learn from each row of indices into `batch`, and return the mean metrics."""
        first = self.updates + 1
        turns: dict[str, tuple[int, list[Action]]] = {}
        for name, every in self._periods.items():
            if len(own := minibatches[-first % every :: every]):
                lr = scheduled(self._lrs[name], self._config.schedule, progress)
                step = self.updaters[name].prepare(batch, own, lr, self._share, settings)
                turns[name] = every, step
        self.updates += len(minibatches)
        following = (self._config.target_every, [self._updating_targets])
        run_in_turns([*turns.values(), following], range(first, self.updates + 1))
        return {
            f"{name}_{key}" if key in ("loss", "grad_norm") else key: value
            for name in turns
            for key, value in self.updaters[name].metrics().items()
        }

    def _update_targets(self) -> None:
        """Polyak averaging."""
        for name, target in self._targets.items():
            # The parameters of components that joined the loss stand last, and have no targets.
            target.lerp_(self.updaters[name].weights[: len(target)], self._config.tau)


def with_rows(batch: Batch, minibatches: Tensor, added: Batch) -> tuple[Batch, Tensor]:
    """A draw with further rows behind it, which are dealt evenly among its minibatches.

    A column that `added` lacks is repeated, and one that only it has is 0 in the other rows.
    """
    rows, added = len(batch["rewards"]), batch | added
    joined = {
        name: torch.cat([batch.get(name, column.new_zeros(rows, *column.shape[1:])), column])
        for name, column in added.items()
    }
    if len(added["rewards"]) == rows:  # Each copy goes with its original.
        return joined, torch.cat([minibatches, minibatches + rows], 1)
    new = torch.arange(rows, len(joined["rewards"]), device=minibatches.device)
    return joined, torch.cat([minibatches, new.view(len(minibatches), -1)], 1)


def equal_draws(updates: int, most: int) -> list[int]:
    """The minibatches in each draw. All are alike, since compiled code holds for one shape."""
    count = max(n for n in range(1, min(updates, max(most, 1)) + 1) if updates % n == 0)
    return [count] * (updates // count)


def mean_metrics(measured: Sequence[Metrics]) -> Metrics:
    names = {name: None for each in measured for name in each}
    return {name: fmean(each[name] for each in measured if name in each) for name in names}
