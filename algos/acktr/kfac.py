"""K-FAC (Martens and Grosse, 2015): each parameter's block of the Fisher matrix is taken as G ⊗ A.

A is the second moment of the layer's inputs, and G that of the gradients at its outputs. A bias
or a log σ counts as a layer of its own, whose input is 1.
"""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ..networks.images import ImageInput

_SMALLEST_EIGENVALUE = 1e-6


@dataclass(frozen=True)
class KFAC:
    """The optimiser. Its state is the velocity, and then Q_G, Q_A and a divisor for each block."""

    # The outputs and inputs of each block.
    shapes: tuple[tuple[int, int], ...]
    max_kl: float
    momentum: float
    damping: float

    def initial_state(self, weights: Tensor) -> list[Tensor]:
        shapes = [shape for g, a in self.shapes for shape in ((g, g), (a, a), (g, a))]
        return [torch.zeros_like(weights), *map(weights.new_zeros, shapes)]

    def set_curvature(self, state: list[Tensor], factors: list[Tensor]) -> None:
        """Precondition by these factors from now on, which are G and A of each block in turn."""
        _, *bases = state
        for block, pair in enumerate(zip(factors[::2], factors[1::2], strict=True)):
            (d_g, q_g), (d_a, q_a) = map(_eigen, pair)
            new = (q_g, q_a, d_g.outer(d_a) + self.damping)
            for old, value in zip(bases[3 * block : 3 * block + 3], new, strict=True):
                old.copy_(value)

    def slow_down(self, state: list[Tensor], factor: float) -> None:
        state[0].mul_(factor)

    def step(self, weights: Tensor, gradient: Tensor, state: list[Tensor], lr: Tensor) -> None:
        velocity, *bases = state
        blocks = gradient.split([g * a for g, a in self.shapes])
        solved = [
            q_g @ (q_g.T @ block.view_as(divisor) @ q_a / divisor) @ q_a.T
            for block, q_g, q_a, divisor in zip(
                blocks, *(bases[i::3] for i in range(3)), strict=True
            )
        ]
        natural = torch.cat([each.flatten() for each in solved])
        curvature = lr.square() * (natural * gradient).sum()
        velocity.mul_(self.momentum).add_(
            natural * (self.max_kl / curvature.clamp(min=self.max_kl)).sqrt()
        )
        weights.sub_(lr * (1 - self.momentum) * velocity)


def block_shapes(network: nn.Module) -> tuple[tuple[int, int], ...]:
    return tuple((len(each), each[0].numel()) for each in network.parameters())


def _eigen(factor: Tensor) -> tuple[Tensor, Tensor]:
    # Units that never fire leave many equal eigenvalues, on which float32 may not converge.
    values, vectors = (each.float() for each in torch.linalg.eigh(factor.double()))
    return values * (values > _SMALLEST_EIGENVALUE), vectors


class Recording:
    """What the layers saw in one forward pass, from which a loss gives the factors."""

    def __init__(self, network: nn.Module) -> None:
        self._network = network
        # For each parameter: its layer, that layer's input and its output.
        self._seen: dict[Tensor, tuple[nn.Module, Tensor, Tensor]] = {}

    @contextlib.contextmanager
    def running(self, count: int) -> Iterator[None]:
        """Send `count` samples through the network in this block."""
        with contextlib.ExitStack() as stack:
            for layer in self._network.modules():
                if isinstance(layer, nn.Linear | nn.Conv2d):
                    stack.enter_context(layer.register_forward_hook(self._note))
                elif isinstance(layer, ImageInput):  # A needs whole images.
                    stack.callback(setattr, layer, "data_dependent", layer.data_dependent)
                    layer.data_dependent = False
                elif isinstance(log_std := getattr(layer, "log_std", None), nn.Parameter):
                    # With a copy for each sample, each sample has a gradient of its own.
                    layer.log_std = copies = nn.Parameter(log_std.detach().repeat(count, 1))
                    stack.callback(setattr, layer, "log_std", log_std)
                    self._seen[log_std] = (layer, copies, copies)
            yield

    def factors(self, loss: Tensor) -> list[Tensor]:
        """G and A of each parameter in turn, summed over the samples, as `loss` is."""
        parameters = list(self._network.parameters())
        seen = [self._seen[each] for each in parameters]
        slopes = torch.autograd.grad(loss, [outputs for _, _, outputs in seen])
        factors = []
        for parameter, (layer, inputs, _), g in zip(parameters, seen, slopes, strict=True):
            positions, a = 1, inputs.detach()
            if parameter.ndim == 1:
                g, a = g.reshape(*g.shape[:2], -1).sum(2), g.new_ones(len(g), 1)
            elif isinstance(layer, nn.Conv2d):
                positions = g[0, 0].numel()
                g, a = g.movedim(1, -1).flatten(0, 2), _patches(a, layer)
            factors += [g.T @ g * positions, a.T @ a / positions**2]
        return factors

    def _note(self, layer: nn.Module, inputs: tuple[Tensor], outputs: Tensor) -> None:
        self._seen |= dict.fromkeys(layer.parameters(), (layer, *inputs, outputs))


def _patches(images: Tensor, layer: nn.Conv2d) -> Tensor:
    for axis, size, stride in zip((2, 3), layer.kernel_size, layer.stride, strict=True):
        images = images.unfold(axis, size, stride)
    return images.movedim(1, 3).reshape(-1, layer.weight[0].numel())
