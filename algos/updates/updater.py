"""Turns a plain-torch loss into gradient steps that are the same on every rank."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import torch
from torch import Tensor, nn

from ...contracts import Communicator, Metrics, State
from .compiler import Compiler, Stage
from .fingerprint import fingerprint
from .flat import flatten, flatten_parameters, unflatten
from .optimizers import Optimizer
from .transfer import sum_over_ranks

Batch = dict[str, Tensor]
# From the network, a minibatch and scalar settings to named means, one of them "loss".
# It must depend on nothing else, and not branch on a tensor's value.
Loss = Callable[[Any, Batch, Batch], Batch]


class _Objective(nn.Module):
    def __init__(self, network: nn.Module, loss: Loss) -> None:
        super().__init__()
        self.network, self.loss = network, loss

    def forward(self, batch: Batch, settings: Batch) -> Batch:
        return self.loss(self.network, batch, settings)


class Descent:
    """A series of steps on the same data."""

    def __init__(
        self,
        updater: Updater,
        step: Callable[[Tensor], None],
        scalars: Tensor,
        totals: Tensor,
        names: list[str],
    ) -> None:
        self.step = step
        self._updater, self._scalars, self._totals, self._names = updater, scalars, totals, names
        self._steps_before = updater.steps

    def set_lr(self, lr: float) -> None:
        self._scalars[0] = lr

    def metrics(self) -> Metrics:
        """The means over the steps since the last call."""
        steps, self._steps_before = self._updater.steps - self._steps_before, self._updater.steps
        means = [total / max(steps, 1) for total in self._totals.tolist()]
        self._totals.zero_()
        return dict(zip(self._names, means, strict=True))


class Updater:
    """A step has two stages, `_gradient` and `_apply`, with the sum over ranks between them.

    Both are functions of tensors alone, which change some of them in place. So one text serves
    as the eager path and as the source of the compiled one, and settings never recompile.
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
    ) -> None:
        self._objective = _Objective(network, loss)
        self._parameters = [each for each in parameters if each.requires_grad]
        self._optimizer = optimizer
        self._comm = comm
        self._compiler = compiler
        self._chunk_size = chunk_size
        self._max_grad_norm = max_grad_norm

        named = dict(self._objective.named_parameters()) | dict(self._objective.named_buffers())
        names = {id(tensor): name for name, tensor in named.items()}
        self._trained = [names[id(parameter)] for parameter in self._parameters]
        self._fixed = {name: each for name, each in named.items() if name not in self._trained}
        self.weights = flatten_parameters(self._parameters)
        self.optimizer_state = optimizer.initial_state(self.weights)
        # A layer may choose its work on a CPU by what the data holds. Then only `_apply` compiles.
        adapts = any(getattr(layer, "data_dependent", False) for layer in network.modules())
        is_slow = any(getattr(layer, "stays_eager", False) for layer in network.modules())
        self._traceable = not ((adapts or is_slow) and self.weights.is_cpu)
        self.steps = 0
        self._stages: dict[object, Stage] = {}
        self._metric_names: list[str] = []

    def descend(
        self,
        data: Batch,
        minibatches: Tensor,
        lr: float,
        share: float,
        settings: Mapping[str, float],
    ) -> Metrics:
        """Take one step for each row of indices into `data`, and return the mean metrics.

        `share` is this rank's weight in the sum. `data` and `settings` keep their keys.
        """
        descent = self.descent(data, minibatches.shape[1], lr, share, settings)
        for rows in minibatches.unbind():
            descent.step(rows)
        return descent.metrics()

    def descent(
        self, data: Batch, size: int, lr: float, share: float, settings: Mapping[str, float]
    ) -> Descent:
        """Steps on `size` rows each, to be taken one by one. `data` may change in place."""
        scalars = self.weights.new_tensor([lr, share / size, *settings.values()])
        if not self._metric_names:
            sample = {name: each[: min(size, self._chunk_size)] for name, each in data.items()}
            self._learn_names(sample, list(settings), scalars)
        # The gradient with the metrics behind it, so that one message carries both.
        summed = self.weights.new_zeros(len(self.weights) + len(self._metric_names))
        totals = self.weights.new_zeros(len(self._metric_names) + 1)
        shared, outputs = [scalars, self.weights, summed], [totals, *self.optimizer_state]
        inputs = [*data.values(), *(each.detach() for each in self._fixed.values())]
        example = torch.zeros(size, dtype=torch.int64, device=self.weights.device)

        if self._comm.size == 1 and size <= self._chunk_size and self._traceable:
            arguments = [*shared, *outputs, *inputs]
            fused = self._stage(self._fused, [example, *arguments])

            def step(rows: Tensor) -> None:
                fused([rows, *arguments])
                self.steps += 1

        else:
            apply = self._stage(self._apply, [*shared, *outputs])
            pieces = example.split(self._chunk_size)
            stages = [self._stage(self._gradient, [each, *shared, *inputs]) for each in pieces]

            def step(rows: Tensor) -> None:
                chunks = rows.split(self._chunk_size) if len(stages) > 1 else (rows,)
                for gradient, chunk in zip(stages, chunks, strict=True):
                    gradient([chunk, *shared, *inputs])
                sum_over_ranks(summed, self._comm)
                apply([*shared, *outputs])
                self.steps += 1

        return Descent(self, step, scalars, totals, [*self._metric_names, "grad_norm"])

    def state_dict(self) -> State:
        return {"steps": self.steps, "optimizer": self.optimizer_state}

    def load_state_dict(self, state: State) -> None:
        self.steps = state["steps"]
        for tensor, stored in zip(self.optimizer_state, state["optimizer"], strict=True):
            tensor.copy_(torch.as_tensor(stored))

    def _gradient(
        self, rows: Tensor, scalars: Tensor, weights: Tensor, summed: Tensor, *inputs: Tensor
    ) -> None:
        _, weight_of_a_row, *settings = scalars.unbind()
        columns, fixed = inputs[: len(self._columns)], inputs[len(self._columns) :]
        batch = {k: v.index_select(0, rows) for k, v in zip(self._columns, columns, strict=True)}
        arguments = (batch, dict(zip(self._settings, settings, strict=True)))
        weight = weight_of_a_row * len(rows)
        with torch.enable_grad():
            if weights is self.weights:
                trained, metrics = self._parameters, self._objective(*arguments)
            else:  # The compiler brings tensors of its own.
                trained = [
                    each.requires_grad_() for each in unflatten(weights.detach(), self._parameters)
                ]
                tensors = dict(zip([*self._trained, *self._fixed], [*trained, *fixed], strict=True))
                metrics = torch.func.functional_call(self._objective, tensors, arguments)
            gradients = torch.autograd.grad(
                weight * metrics["loss"], trained, materialize_grads=True
            )
        summed += flatten([*gradients, weight * torch.stack(list(metrics.values()))])

    def _apply(
        self, scalars: Tensor, weights: Tensor, summed: Tensor, totals: Tensor, *state: Tensor
    ) -> None:
        gradient, measured = summed.split([len(weights), len(self._metric_names)])
        norm = torch.linalg.vector_norm(gradient)
        totals += torch.cat([measured, norm[None]])
        if self._max_grad_norm is not None:
            # Stacked, it is worked out once. Compiled code would do so for every weight.
            factor, _ = torch.stack([(self._max_grad_norm / (norm + 1e-6)).clamp(max=1), norm])
            gradient = gradient * factor
        self._optimizer.step(weights, gradient, list(state), lr=scalars[0])
        summed.zero_()

    def _fused(
        self, rows: Tensor, scalars: Tensor, weights: Tensor, summed: Tensor, *rest: Tensor
    ) -> None:
        outputs, inputs = (
            rest[: 1 + len(self.optimizer_state)],
            rest[1 + len(self.optimizer_state) :],
        )
        summed = torch.zeros_like(summed)  # A local one need never be written to memory.
        self._gradient(rows, scalars, weights, summed, *inputs)
        self._apply(scalars, weights, summed, *outputs)

    @torch.no_grad()
    def _learn_names(self, sample: Batch, settings: list[str], scalars: Tensor) -> None:
        self._columns, self._settings = list(sample), settings
        values = dict(zip(settings, scalars[2:], strict=True))
        self._metric_names = list(self._objective(sample, values))

    def _stage(self, function: Callable[..., None], example: list[Tensor]) -> Stage:
        if function == self._gradient and not self._traceable:
            return lambda arguments: function(*arguments)
        signature = (function.__name__, *[(each.shape, each.dtype) for each in example])
        if signature not in self._stages:
            facts = (self._optimizer, self._max_grad_norm, self._trained, self._settings)
            identity = (self._objective.network, self._objective.loss, facts, self._columns)
            self._stages[signature] = self._compiler.prepare(
                function, example, lambda: fingerprint(*identity, signature)
            )
        return self._stages[signature]
