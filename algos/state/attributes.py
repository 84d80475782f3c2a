"""A learner's state, found in its attributes."""

import zlib
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...contracts import Communicator, RunError, State
from .parts import Path, dotted, value_at
from .restoring import Restorer
from .saving import Baseline, Saver


class Attributes:
    """Make it when the learner's constructor has ended."""

    def __init__(self, baseline: Baseline, env_indices: range, comm: Communicator) -> None:
        self._baseline, self._env_indices, self._comm = baseline, env_indices, comm
        baseline.record()
        self.env_states()

    def state(self) -> State:
        """All that is the same on every rank."""
        return Saver(self._baseline).state()

    def load(self, state: State) -> None:
        Restorer(self._baseline).load(state)

    def untrained(self) -> list[Path]:
        """Where it holds parameters that want gradients, and that no optimiser has."""
        (saver := Saver(self._baseline)).state()
        optimized = set(saver.optimized)
        return [path for each, path in saver.trainable.items() if each not in optimized]

    def env_states(self) -> dict[int, State]:
        """Each env's share of the attributes that are named in a `per_env`."""
        return {
            index: {
                dotted(path): Saver(self._baseline).save(value[key], (*path, index), is_late=True)
                for path, value, key in self._shares(index)
            }
            for index in self._env_indices
        }

    def load_env_states(self, states: Mapping[int, State]) -> None:
        """An env that is not among them is new, and stays as the constructor left it."""
        for index, state in states.items():
            for path, value, key in self._shares(index):
                if dotted(path) in state:
                    stored = state[dotted(path)]
                    value[key] = Restorer(self._baseline).restore(
                        value[key], stored, (*path, index)
                    )

    def make_equal(self, only: Collection[str] | None = None, average: bool = True) -> None:
        """Trained parameters take their mean over the ranks, and all else takes rank 0's value."""
        comm = self._comm
        state = {k: v for k, v in self.state().items() if only is None or k in only}
        checksums = comm.gather({name: _checksum(each) for name, each in state.items()})
        names = {name for own in checksums for name in own}
        unequal = comm.broadcast({n for n in names if len({own.get(n) for own in checksums}) > 1})
        if unequal:
            states = comm.gather({k: _on_host(v) for k, v in state.items() if k in unequal})
            self.load(comm.broadcast(_merged(states if average else states[:1]) if states else {}))

    def _shares(self, index: int) -> list[tuple[Path, Any, Any]]:
        """For each per-env attribute its path, its value, and the key of this env's share."""
        shares, count = [], len(self._env_indices)
        for path in self._baseline.per_env:
            value, slot = value_at(self._baseline.root, path), index - self._env_indices.start
            key: Any = index
            if isinstance(value, list | np.ndarray | Tensor) and not len(value) % count:
                key = slice(slot * len(value) // count, (slot + 1) * len(value) // count)
            elif not (isinstance(value, dict) and index in value):
                raise RunError(
                    f"{dotted(path)} is named in per_env. From the start it must be a list, array "
                    f"or tensor with a row for each of this rank's {count} envs, or a dict with "
                    "an entry for each one's index."
                )
            shares.append((path, value, key))
        return shares


def _checksum(saved: Any, so_far: int = 0) -> int:
    if isinstance(saved, Tensor):
        saved = saved.numpy(force=True)
    if isinstance(saved, np.ndarray):
        return zlib.crc32(saved.ravel().view(np.uint8).data, so_far)
    if not isinstance(saved, dict | list | tuple):
        return zlib.crc32(repr(saved).encode(), so_far)
    for each in saved.items() if isinstance(saved, dict) else saved:
        so_far = _checksum(each, so_far)
    return so_far


def _on_host(saved: Any) -> Any:
    """With copies of its tensors, since a view would be sent with all of its flat buffer."""
    if isinstance(saved, Tensor):
        return saved.detach().to("cpu", copy=True).requires_grad_(saved.requires_grad)
    if isinstance(saved, dict):
        return {key: _on_host(each) for key, each in saved.items()}
    return type(saved)(map(_on_host, saved)) if isinstance(saved, list | tuple) else saved


def _merged(values: Sequence[Any]) -> Any:
    """One tree from those of the ranks. What only some of them hold is the first one's."""
    first = values[0]
    alike = [each for each in values if type(each) is type(first)]
    if isinstance(first, dict) and first.get("$kind") in (None, "object", "array"):
        keys = {key: None for each in alike for key in each}
        return {key: _merged([each[key] for each in alike if key in each]) for key in keys}
    if isinstance(first, list | tuple) and all(len(each) == len(first) for each in alike):
        return type(first)(map(_merged, zip(*alike, strict=True)))
    if isinstance(first, Tensor) and first.requires_grad:
        # As differences, so that values which are equal already stay exactly what they are.
        moves = [each.detach() - first.detach() for each in alike if each.shape == first.shape]
        return first.detach() + torch.stack(moves).mean(0)
    return first
