"""Where the rows of an on-policy batch stand, and ways to pick among them."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ..backend.acting import over_rows
from ..backend.transfer import to_device
from ..backend.updater import Batch
from ..policy import Policy


@dataclass(frozen=True)
class BatchLayout:
    """A batch has a row for each step, by time and then by lane. A lane is one agent of one env.

    For a recurrent policy, any `rows` of it are whole sequences, one after another.
    """

    env_indices: range
    lanes_per_env: int
    # The steps of a sequence, which is 1 for a feed-forward policy.
    sequence: int
    # The most rows of one forward pass.
    chunk_size: int

    @property
    def lanes(self) -> int:
        return len(self.env_indices) * self.lanes_per_env

    def in_sequences(self, count: int, device: torch.device) -> Tensor:
        """All rows of a batch of `count`, sequence by sequence."""
        return torch.arange(count, device=device).view(-1, self.sequence, self.lanes).mT.flatten()

    def shuffle(
        self, rows: Tensor, samples: int, minibatches: int, epochs: int, rng: np.random.Generator
    ) -> Tensor:
        """Indices, [epochs · minibatches, size]. An epoch wraps around until it has `samples`."""
        shape = (minibatches, math.ceil(samples / self.sequence / minibatches))
        sequences = rows.view(-1, self.sequence)
        orders = np.stack([rng.permutation(len(sequences)) for _ in range(epochs)])
        if len(sequences) != (wanted := math.prod(shape)):
            orders = np.stack([np.resize(each, wanted) for each in orders])
        picked = sequences.index_select(0, to_device(orders.ravel(), rows.device))
        return picked.view(epochs * minibatches, -1)

    def subsample(self, rows: Tensor, stride: int) -> Tensor:
        """One sequence in `stride`, by time and global env index, so any ranks pick alike."""
        envs, sequences = self.env_indices, rows.view(-1, self.sequence)
        time, env = sequences[:, 0] // len(envs), sequences[:, 0] % len(envs) + envs.start
        return sequences[(time // self.sequence + env) % stride == 0].flatten()

    def map_chunks(
        self,
        function: Callable[[Tensor, Tensor | None], Iterable[Tensor]],
        batch: Batch,
        policy: Policy | None = None,
    ) -> list[Tensor]:
        """The results of a function of observations and hidden states, over a whole batch.

        With the `policy` that it runs, it may be compiled, once for each place in the source.
        """
        observations, hidden_states = batch["observations"], batch.get("hidden_states")
        if hidden_states is None:
            if policy and (found := _compiled(function, policy, observations)):
                return found
            results = [function(each, None) for each in observations.split(self.chunk_size)]
            return [torch.cat(each) for each in zip(*results, strict=True)]
        rows = self.in_sequences(len(observations), observations.device)
        chunks = rows.split(self.chunk_size)
        results = [function(observations[each], hidden_states[each]) for each in chunks]
        return [torch.cat(each)[rows.argsort()] for each in zip(*results, strict=True)]


def rows_of(column: Tensor, rows: Tensor) -> Tensor:
    """Without a copy, if they follow one another."""
    if column.is_cpu and len(rows) and (np.diff(rows.numpy()) == 1).all():
        return column[int(rows[0]) : int(rows[-1]) + 1]
    return column.index_select(0, rows)


def _compiled(
    function: Callable[[Tensor, None], Iterable[Tensor]], policy: Policy, observations: Tensor
) -> list[Tensor] | None:
    name = (function.__code__, policy)
    return over_rows(lambda rows: function(rows, None), policy, policy.compiler, observations, name)
