"""Turns a plain-torch loss into gradient steps that are the same on every rank."""

import math
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ...contracts import Communicator, Metrics, State, derive_seed
from .compiler import Action, Compiler, Stage, run_in_order
from .compiler.recorder import randomness_kept
from .flat import flatten_parameters, unflatten
from .optimizers import Optimizer
from .pooling import CoreSharing, copy_from_first_rank, is_worth_pooling, pool
from .transfer import sum_over_ranks, to_device

Batch = dict[str, Tensor]
# From the network, a minibatch and scalar settings to named means, one of them "loss".
Loss = Callable[[Any, Batch, Batch], Batch]

_MOST_LAYOUTS = 8


def adapts_to_data(network: nn.Module) -> bool:
    """Whether a layer chooses its work on a CPU by what the data holds, and so stays eager."""
    adapts = any(getattr(layer, "data_dependent", False) for layer in network.modules())
    return adapts and next(network.parameters()).is_cpu


def core_sharing(comm: Communicator, network: nn.Module) -> CoreSharing | None:
    """The communicator, if its leaders should take the others' eager work on this network."""
    if adapts_to_data(network) and isinstance(comm, CoreSharing) and comm.shares_cores:
        return comm
    return None


def _room(column: Tensor) -> int:
    """A power of two, so that data of about the same length share their code."""
    return int(2 ** (len(column) - 1).bit_length())


class _Feed:
    """Deals out the minibatches of data of one layout, from tensors that stay where they are."""

    def __init__(self, data: Batch, indices: int, copies: bool) -> None:
        self._copies = copies
        self._data = {k: v.new_zeros(_room(v), *v.shape[1:]) for k, v in data.items() if copies}
        self._order = next(iter(data.values())).new_zeros(indices, dtype=torch.int64)
        self._position = self._order.new_zeros(())

    def load(self, data: Batch, minibatches: Tensor) -> None:
        if self._copies:
            if minibatches.max() >= min(map(len, data.values())):
                raise IndexError("a minibatch names a row that the data does not have.")
            for name, column in data.items():
                self._data[name][: len(column)] = column
        else:
            self._data = dict(data)
        self._order[: minibatches.numel()] = minibatches.flatten()
        self._position.zero_()

    def take(self, count: int) -> Batch:
        places = torch.arange(count, device=self._order.device) + self._position
        rows = self._order.index_select(0, places)
        self._position += count
        return {name: column.index_select(0, rows) for name, column in self._data.items()}


class Updater:
    """A step is `_add_gradient` for each chunk of a minibatch, the sum over ranks, and `_apply`.

    Both stages change tensors in place, and all that varies between steps is in tensors. So one
    text serves as the eager path and as the source of the compiled one.
    """

    def __init__(
        self,
        network: nn.Module,
        parameters: Iterable[Tensor],
        loss: Loss,
        optimizer: Optimizer,
        comm: Communicator,
        compiler: Compiler,
        chunk_size: int,
        max_grad_norm: float | None = None,
        seed: int = 0,
    ) -> None:
        self.network, self.loss, self._seed = network, loss, seed
        self.parameters = [each for each in parameters if each.requires_grad]
        self._optimizer, self.max_grad_norm = optimizer, max_grad_norm
        self._comm, self._compiler, self._chunk_size = comm, compiler, chunk_size
        self.weights = flatten_parameters(self.parameters)
        self.optimizer_state = optimizer.initial_state(self.weights)
        self.compiles_gradient = compiler.enabled and not adapts_to_data(network)
        self._core_sharing = core_sharing(comm, network)
        self.lr, self._share = self.weights.new_zeros(2)
        self._steps = torch.zeros((), dtype=torch.int64, device=self.weights.device)
        self._steps_at_metrics = 0
        self._settings: Batch = {}
        self._metric_names: list[str] = []
        self._layouts: dict[object, tuple[_Feed, list[Stage]]] = {}
        # One for all layouts, which may differ between ranks: the weights must not.
        self._applying = Stage(self._apply, compiler)

    @property
    def steps(self) -> int:
        return int(self._steps)

    def fit(
        self,
        data: Batch,
        lr: float,
        minibatch_size: int | None = None,
        epochs: int = 1,
        settings: Mapping[str, float] | None = None,
    ) -> Metrics:
        """Epochs of shuffled minibatches of the rows of all ranks. Returns the mean metrics."""
        own = len(next(iter(data.values())))
        if not (total := int(self._comm.sum(np.array([own]))[0])):
            return {}
        if not own:  # This rank still takes part in each sum, with no weight.
            data = {name: each.new_zeros(1, *each.shape[1:]) for name, each in data.items()}
        count = max(round(total / (minibatch_size or total)), 1)
        size = math.ceil(max(own, 1) / count)
        # Where the rows vary in number, the sizes of minibatches then seldom do.
        unit = 2 ** max(size.bit_length() - 3, 0) if count > 1 else 1
        shape = (count, math.ceil(size / unit) * unit)
        rng = np.random.default_rng(derive_seed(self._seed, "fit", self._comm.rank, self.steps))
        picks = [np.resize(rng.permutation(max(own, 1)), shape) for _ in range(epochs)]
        minibatches = to_device(np.concatenate(picks), self.weights.device)
        # A single step gains nothing from compiling, and its size may change each time.
        step = self.prepare(data, minibatches, lr, own / total, settings or {}, count * epochs == 1)
        run_in_order(step * len(minibatches))
        return self.metrics()

    def descend(
        self,
        data: Batch,
        minibatches: Tensor,
        lr: float,
        share: float,
        settings: Mapping[str, float],
        may_pool: bool = False,
    ) -> Metrics:
        """Take one step for each row of indices into `data`, and return the mean metrics.

        `share` is this rank's weight in the sum. The loss's metrics keep their names.
        With `may_pool` the loss changes nothing, so another rank may run it on this one's data.
        """
        if may_pool and (comm := self._core_sharing) and is_worth_pooling(comm, minibatches):
            return self._descend_pooled(comm, data, minibatches, lr, share, settings)
        run_in_order(self.prepare(data, minibatches, lr, share, settings) * len(minibatches))
        return self.metrics()

    def prepare(
        self,
        data: Batch,
        minibatches: Tensor,
        lr: float,
        share: float,
        settings: Mapping[str, float],
        is_eager: bool = False,
    ) -> list[Action]:
        """For the same steps. Each time that the caller runs these actions, it takes the next."""
        self.lr.fill_(lr)
        self._share.fill_(share)
        for name, value in settings.items():
            self._settings.setdefault(name, torch.empty_like(self.lr)).fill_(value)
        given = {name: self._settings[name] for name in settings}
        if not self._metric_names:
            self._allocate_sums(data, minibatches[0, : self._chunk_size], given)
        feed, gradients = self._layout_for(data, minibatches, given, is_eager)
        feed.load(data, minibatches)
        for stage in {*gradients, self._applying}:
            stage.begin(len(minibatches))
        summing = [partial(sum_over_ranks, self._summed, self._comm)] * (self._comm.size > 1)
        return [*gradients, *summing, self._applying]

    def metrics(self) -> Metrics:
        """The means over the steps since the last call."""
        steps, self._steps_at_metrics = self.steps - self._steps_at_metrics, self.steps
        means = [total / max(steps, 1) for total in self._totals.tolist()]
        self._totals.zero_()
        return dict(zip([*self._metric_names, "grad_norm"], means, strict=True))

    def reset(self) -> None:
        """Forget the steps so far, and keep the compiled code."""
        self.load_state_dict({"steps": 0, "optimizer": self._optimizer.initial_state(self.weights)})

    def state_dict(self) -> State:
        return {"steps": self.steps, "optimizer": self.optimizer_state}

    def load_state_dict(self, state: State) -> None:
        self._steps_at_metrics = int(self._steps.fill_(state["steps"]))
        for tensor, stored in zip(self.optimizer_state, state["optimizer"], strict=True):
            tensor.copy_(torch.as_tensor(stored))

    def _descend_pooled(
        self,
        comm: CoreSharing,
        data: Batch,
        minibatches: Tensor,
        lr: float,
        share: float,
        settings: Mapping[str, float],
    ) -> Metrics:
        if pooled := pool(comm, data, minibatches, share):
            *gradients, _, applying = self.prepare(pooled[0], pooled[1], lr, pooled[2], settings)
            summing = partial(comm.sum_over_leaders, self._summed.numpy())
            run_in_order([*gradients, summing, applying] * len(minibatches))
        else:
            self.prepare(data, minibatches, lr, share, settings)
        state = [self.weights, *self.optimizer_state, self._totals, self._steps]
        copy_from_first_rank(state, comm)
        return self.metrics()

    def _add_gradient(self, feed: _Feed, count: int, size: int, settings: Batch) -> None:
        batch, weight = feed.take(count), self._share * (count / size)
        with torch.enable_grad():
            metrics = self.loss(self.network, batch, settings)
            gradients = torch.autograd.grad(
                weight * metrics["loss"], self.parameters, materialize_grads=True
            )
        measured = weight * torch.stack(list(metrics.values())).detach().flatten()
        for total, part in zip(self._summed_parts, [*gradients, measured], strict=True):
            total += part

    def _apply(self) -> None:
        gradient, measured = self._summed.split([len(self.weights), len(self._metric_names)])
        norm = torch.linalg.vector_norm(gradient)
        self._totals += torch.cat([measured, norm[None]])
        clipped = gradient
        if self.max_grad_norm is not None:
            clipped = gradient * (self.max_grad_norm / (norm + 1e-6)).clamp(max=1)
        self._optimizer.step(self.weights, clipped, self.optimizer_state, self.lr)
        gradient.zero_()  # By itself, so that it joins the optimiser's loop.
        measured.zero_()
        self._steps += 1

    @torch.no_grad()
    def _allocate_sums(self, data: Batch, rows: Tensor, settings: Batch) -> None:
        with randomness_kept():
            batch = {name: column[rows] for name, column in data.items()}
            self._metric_names = list(self.loss(self.network, batch, settings))
        # The gradient with the metrics behind it, so that one message carries both.
        self._summed = self.weights.new_zeros(len(self.weights) + len(self._metric_names))
        self._summed_parts = unflatten(
            self._summed, [*self.parameters, self._summed[len(self.weights) :]]
        )
        self._totals = self.weights.new_zeros(len(self._metric_names) + 1)

    def _layout_for(
        self, data: Batch, minibatches: Tensor, settings: Batch, is_eager: bool
    ) -> tuple[_Feed, list[Stage]]:
        count, size = minibatches.shape
        room = 2 ** count.bit_length()  # Series of about the same length share their code.
        layout = (
            *((k, _room(v), v.shape[1:], v.dtype) for k, v in data.items()),
            *settings,
            room,
            size,
        )
        compiles = self.compiles_gradient and not is_eager
        if compiles and layout in self._layouts:
            return self._layouts[layout]
        if compiles and len(self._layouts) == _MOST_LAYOUTS:
            del self._layouts[next(iter(self._layouts))]
            self._compiler.say_once(
                "A step is compiled again and again, for batches of new shapes."
            )
        feed = _Feed(data, room * size, copies=compiles)
        chunks = [min(self._chunk_size, size - at) for at in range(0, size, self._chunk_size)]
        gradient = partial(self._add_gradient, feed, size=size, settings=settings)
        stages = {n: Stage(partial(gradient, n), self._compiler, not compiles) for n in chunks}
        made = feed, [stages[each] for each in chunks]
        if compiles:
            self._layouts[layout] = made
        return made
