"""Runs a policy's layers on NumPy arrays. On a few samples, torch's dispatch takes the time."""

from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor, nn

from ...contracts import Array
from ..networks.context import ForwardContext, run
from ..networks.images import FEWEST_SPARSE, ImageInput
from ..policy import Policy
from .compiler import Stage
from .transfer import as_tensor

# The next call may overwrite its result.
Forward = Callable[[Array], Array]


def array_function(policy: Policy, layers: Sequence[nn.Module], batch_size: int) -> Forward:
    def forward(observations: Tensor) -> Tensor:
        return run(layers, observations, ForwardContext(observations))

    return on_arrays(policy, forward, batch_size, name=tuple(layers))


def on_arrays(
    policy: Policy, function: Callable[..., Tensor], batch_size: int, name: object
) -> Callable[..., Array]:
    """`function` of the policy's tensors, compiled if the policy is. Equal names share code."""
    device, compiler = next(policy.parameters()).device, policy.compiler
    if not compiler.enabled or device.type != "cpu":
        return partial(_eagerly, function, device)
    if (key := (name, batch_size)) not in compiler.kept:
        has_images = any(isinstance(each, ImageInput) for each in policy.modules())
        is_eager = has_images and batch_size >= FEWEST_SPARSE
        compiler.kept[key] = _Compiled(
            function, partial(Stage, compiler=compiler, is_eager=is_eager)
        )
    compiled: _Compiled = compiler.kept[key]
    compiled.stage.begin()
    return compiled.call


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
            self._inputs = [each.copy() for each in arrays]
            self._tensors = [as_tensor(each) for each in self._inputs]
            self._result = _eagerly(self._function, torch.device("cpu"), *self._inputs).copy()
            self._out = torch.from_numpy(self._result)
        for own, given in zip(self._inputs, arrays, strict=True):
            own[...] = given
        self.stage()
        return self._result

    @torch.no_grad()
    def _run(self) -> None:
        self._out.copy_(self._function(*self._tensors))
