"""Runs a policy's layers on NumPy arrays. On a few samples, torch's dispatch takes the time."""

import math
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from ...contracts import Array
from .compiler import Compiler, Stage
from .compiler.recorder import randomness_kept
from .transfer import as_tensor

# The next call may overwrite its result.
Forward = Callable[[Array], Array]

_BLOCK = 256  # Rows. Their activations stay in the cache, and any length needs the one build.


def on_arrays(
    function: Callable[..., Tensor],
    network: nn.Module,
    compiler: Compiler,
    batch_size: int,
    name: object,
) -> Callable[..., Array]:
    """`function`, which runs some of the network, compiled if possible. Equal names share code."""
    device = next(network.parameters()).device
    if not compiler.enabled or device.type != "cpu":
        return partial(_eagerly, function, device)
    if (key := (name, batch_size)) not in compiler.kept:
        stage = partial(Stage, compiler=compiler, is_eager=is_eager_on(network, batch_size))
        compiler.kept[key] = _Compiled(function, stage)
    compiled: _Compiled = compiler.kept[key]
    compiled.stage.begin()
    return compiled.call


def over_rows(
    function: Callable[[Tensor], Iterable[Tensor]],
    network: nn.Module,
    compiler: Compiler,
    rows: Tensor,
    name: object,
) -> list[Tensor] | None:
    """The results of `function` for all rows, compiled. None where eager torch does as well."""
    if not compiler.enabled or not rows.is_cpu:
        return None
    if (key := (name, rows.shape[1:], rows.dtype)) not in compiler.kept:
        # A user's layer would have to be recorded again for each batch.
        packages = {type(each).__module__.partition(".")[0] for each in network.modules()}
        pays = packages <= {"drillbook", "torch"} and not is_eager_on(network, _BLOCK)
        compiler.kept[key] = _InBlocks(function, rows, compiler) if pays else None
    compiled: _InBlocks | None = compiler.kept[key]
    return compiled.call(rows) if compiled else None


def is_eager_on(network: nn.Module, batch_size: int) -> bool:
    """Whether a layer chooses its work by what such a batch holds."""
    return any(batch_size >= getattr(m, "eager_from", math.inf) for m in network.modules())


@torch.inference_mode()
def _eagerly(function: Callable[..., Tensor], device: torch.device, *arrays: Array) -> Array:
    return function(*(as_tensor(each).to(device) for each in arrays)).numpy(force=True)


class _Compiled:
    """The first call gives the arrays that all later ones are copied into."""

    def __init__(self, function: Callable[..., Tensor], make_stage: Callable[..., Stage]) -> None:
        self._function, self.stage = function, make_stage(self._run)
        self._inputs: list[Array] = []

    def call(self, *arrays: Array) -> Array:
        if not self._inputs:
            self._allocate(arrays)
        for number, own in enumerate(self._inputs):  # `zip` with `strict` takes longer.
            own[...] = arrays[number]
        self.stage()
        return self._result

    # A caller may be in inference mode, whose tensors later calls could not write to.
    @torch.inference_mode(False)
    def _allocate(self, arrays: tuple[Array, ...]) -> None:
        self._inputs = [each.copy() for each in arrays]
        self._tensors = [as_tensor(each) for each in self._inputs]
        self._result = _eagerly(self._function, torch.device("cpu"), *self._inputs).copy()
        self._out = torch.from_numpy(self._result)

    @torch.no_grad()
    def _run(self) -> None:
        self._out.copy_(self._function(*self._tensors))


class _InBlocks:
    def __init__(
        self, function: Callable[[Tensor], Iterable[Tensor]], rows: Tensor, compiler: Compiler
    ) -> None:
        self._function, self._stage = function, Stage(self._run, compiler)
        # Real rows, as others may be out of range. Those of a short block's end are left over.
        self._block = rows[torch.arange(_BLOCK) % len(rows)]
        with torch.no_grad(), randomness_kept():
            self._results = [each.clone() for each in function(self._block)]

    def call(self, rows: Tensor) -> list[Tensor]:
        self._stage.begin()
        block, results = self._block.numpy(), [each.numpy() for each in self._results]
        outputs = [np.empty((len(rows), *each.shape[1:]), each.dtype) for each in results]
        given = rows.numpy()
        for start in range(0, len(rows), _BLOCK):
            count = min(_BLOCK, len(rows) - start)
            block[:count] = given[start : start + count]
            self._stage()
            for output, result in zip(outputs, results, strict=True):
                output[start : start + count] = result[:count]
        return [torch.from_numpy(each) for each in outputs]

    @torch.no_grad()
    def _run(self) -> None:
        for place, result in zip(self._results, self._function(self._block), strict=True):
            place.copy_(result)
