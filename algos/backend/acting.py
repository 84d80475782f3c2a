"""Runs a policy's layers on NumPy arrays. On a few samples, torch's dispatch takes the time."""

import math
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from ...contracts import Array
from .compiler import Compiler, Stage
from .transfer import as_tensor

# The next call may overwrite its result.
Forward = Callable[[Array], Array]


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
        for own, given in zip(self._inputs, arrays, strict=True):
            own[...] = given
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
