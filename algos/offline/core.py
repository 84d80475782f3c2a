"""The offline core: draw minibatches from a data set, and learn from them."""

import copy
import math
from abc import abstractmethod
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ...contracts import Array, Metrics, derive_seed
from ..algorithm import Algorithm, Context
from ..backend.optimizers import Adam
from ..backend.transfer import to_device
from ..backend.updater import Batch, Updater
from ..config import scheduled
from ..data.collector import Collector
from ..data.dataset import Dataset
from ..networks.inputs import update_normalizers
from ..networks.normalizers import Moments, pooled_mean
from ..q_learning.trainer import Trainer, equal_draws, mean_metrics
from .policy import OfflinePolicy
from .source import DataSource, transitions

_DRAW_BYTES = 2**24  # Of the observations that are drawn at once.
_MOST_STANDARDIZED = 2**18  # Steps that the statistics are taken from.
_MOST_MEASURED = 2048  # Held-out steps.
_CHUNK = 8192


class Offline(Algorithm):
    """A subclass names its losses. Each is also measured on the held-out steps."""

    policy: OfflinePolicy
    transient = ("_losses",)

    def __init__(self, config: Any, context: Context) -> None:
        super().__init__(config, context)
        self.target = copy.deepcopy(self.policy).requires_grad_(False)
        self.trainer = Trainer(config, context.compiler, 1 / context.comm.size)
        self._losses: dict[str, Callable[[Batch], Batch]] = {}
        self.set_up_components()
        self.add_losses()

    @abstractmethod
    def add_losses(self) -> None:
        """Call `add_loss` for each loss, in the order of their steps on a minibatch."""

    def noise_columns(self, rng: np.random.Generator, count: int) -> dict[str, Array]:
        """The random numbers that the losses need, a row for each sample."""
        return {}

    def add_loss(
        self,
        name: str,
        loss: Callable[[Batch], tuple[Batch, Batch]],
        parameters: Iterable[Tensor],
        every: int = 1,
        target: nn.Module | None = None,
    ) -> None:
        """`loss` gives named means, of which "loss" is minimised, and its forward pass.

        Components' terms for `name` join it. `target` follows the `parameters`.
        """

        def objective(_: nn.Module, batch: Batch, settings: Batch) -> Batch:
            return self.components.add_terms([name], *loss(batch), batch, settings)

        context, trained = self.context, [*parameters, *self.joined_parameters([name])]
        machinery = (Adam(), context.comm, context.compiler, _CHUNK)
        updater = Updater(self.policy, trained, objective, *machinery)
        self.trainer.add(name, updater, self.config.lr, every, target)
        self._losses[name] = lambda batch: loss(batch)[0]

    def iterate(self, collector: Collector, progress: float) -> Metrics:
        assert isinstance(collector, DataSource)
        config, comm, data = self.config, self.context.comm, collector.data
        if not self.trainer.updates:  # Only now, since `init_from` acts after `__init__`.
            self._standardize(data)
            self.target.load_state_dict(self.policy.state_dict())
        seed = derive_seed(self.context.seed, "minibatches", comm.rank, self.trainer.updates)
        rng, measured = np.random.default_rng(seed), []
        size, total = math.ceil(config.batch_size / comm.size), config.iteration_updates
        for count in equal_draws(total, _rows_at_once(data) // size):
            minibatches = torch.arange(count * size, device=self.context.device).view(count, size)
            batch = self._batch(data, rng.integers(data.steps, size=count * size), rng)
            settings = self.components.settings(progress)
            measured.append(self.trainer.train(batch, minibatches, progress, settings))
        collector.count_steps(total * (comm.rank == 0), seconds=0.0)
        metrics = mean_metrics(measured) | self._held_out_losses(collector.held_out)
        lr = scheduled(config.lr, config.schedule, progress)
        return metrics | {"lr": lr, "updates": self.trainer.updates}

    def _batch(self, data: Dataset, steps: Array, rng: np.random.Generator) -> Batch:
        policy, gamma = self.policy, self.config.gamma
        columns = vars(transitions(data, steps, gamma, self.config.n_step))
        columns["actions"] = policy.from_env(columns["actions"])
        if policy.critics:
            # Less the mean for each of a transition's steps, and for all after a termination.
            shift = float(policy.reward_mean) * (1 - columns["discounts"]) / (1 - gamma)
            columns["rewards"] = (columns["rewards"] - shift) / float(policy.reward_size)
        else:
            columns = {name: columns[name] for name in ("observations", "actions")}
        columns |= self.noise_columns(rng, len(steps))
        return {name: to_device(each, self.context.device) for name, each in columns.items()}

    def _standardize(self, data: Dataset) -> None:
        """Observations keep the statistics of `init_from`, which its weights depend on."""
        config, policy, comm = self.config, self.policy, self.context.comm
        seen = any(each.count for each in policy.modules() if isinstance(each, Moments))
        if config.normalize_observations and not seen:
            observations = some_observations(data, _MOST_STANDARDIZED, self.context.device)
            update_normalizers(policy.input, observations, comm, config.smallest_std)
        if policy.critics:
            rewards = data.all_rewards()
            ends = comm.sum(np.array([float(data.terminated.sum())]))[0]
            mean = pooled_mean(rewards, comm) * (not ends)
            size = pooled_mean(np.square(rewards - mean), comm) ** 0.5 or 1.0
            policy.reward_mean.fill_(mean)
            policy.reward_size.fill_(size / (1 - config.gamma) ** 0.5)

    @torch.no_grad()
    def _held_out_losses(self, data: Dataset | None) -> Metrics:
        if data is None:
            return {}
        steps = _some_steps(data, _MOST_MEASURED)
        batch = self._batch(data, steps, np.random.default_rng(0))
        measured = {
            f"held_out/{f'{name}_loss' if key == 'loss' else key}": float(value)
            for name, loss in self._losses.items()
            for key, value in loss(batch).items()
        }
        return self.context.comm.broadcast(measured)


def some_observations(data: Dataset, most: int, device: torch.device) -> Tensor:
    return to_device(data.observations_at(_some_steps(data, most)), device)


def _some_steps(data: Dataset, most: int) -> Array:
    """The same each time. Even gaps could fall in step with the episodes."""
    most = min(most, 4 * _rows_at_once(data))
    if data.steps <= most:
        return np.arange(data.steps)
    return np.random.default_rng(0).integers(data.steps, size=most)


def _rows_at_once(data: Dataset) -> int:
    return max(_DRAW_BYTES // max(data.observations[:1].nbytes, 2**8), 1)
