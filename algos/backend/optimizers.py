"""Optimisers as functions of flat tensors, so that they compile along with the loss."""

import math
from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor

# The averages of a unit that has died would decay into subnormal numbers, which take an Intel
# processor a hundred times as long. So they stop here, where even their squares are normal.
TINY = 1e-18


class Optimizer(Protocol):
    def initial_state(self, weights: Tensor) -> list[Tensor]: ...

    def step(self, weights: Tensor, gradient: Tensor, state: list[Tensor], lr: Tensor) -> None:
        """Change the weights and the state in place."""


@dataclass(frozen=True)
class SGD:
    def initial_state(self, weights: Tensor) -> list[Tensor]:
        return []

    def step(self, weights: Tensor, gradient: Tensor, state: list[Tensor], lr: Tensor) -> None:
        weights.sub_(lr * gradient)


@dataclass(frozen=True)
class Adam:
    beta1: float = 0.9
    beta2: float = 0.999
    eps: float = 1e-8

    def initial_state(self, weights: Tensor) -> list[Tensor]:
        return [torch.zeros_like(weights), torch.zeros_like(weights), weights.new_zeros(2)]

    def step(self, weights: Tensor, gradient: Tensor, state: list[Tensor], lr: Tensor) -> None:
        mean, square, filled = state
        # The averages of a constant 1 are the bias corrections, 1 − βᵗ. They come first, so that
        # the rest compiles to one loop.
        filled[0].mul_(self.beta1).add_(1 - self.beta1)
        filled[1].mul_(self.beta2).add_(1 - self.beta2)
        rate, correction = lr * (1 / filled[0]), filled[1].rsqrt()
        mean.copy_(mean.lerp_(gradient, 1 - self.beta1).hardshrink(TINY))
        _average_squares(square, gradient, self.beta2)
        weights.addcdiv_(mean * rate, square.sqrt().mul_(correction).add_(self.eps), value=-1)


@dataclass(frozen=True)
class RMSprop:
    decay: float = 0.99
    eps: float = 1e-8

    def initial_state(self, weights: Tensor) -> list[Tensor]:
        return [torch.zeros_like(weights)]

    def step(self, weights: Tensor, gradient: Tensor, state: list[Tensor], lr: Tensor) -> None:
        (square,) = state
        _average_squares(square, gradient, self.decay)
        weights.addcdiv_(gradient * lr, square.sqrt().add_(self.eps), value=-1)


@dataclass(frozen=True)
class Muon:
    """Jordan et al., 2024: a matrix steps equally far along all the directions of its momentum.

    Vectors and thin matrices, such as biases and output layers, take Adam's step.
    """

    shapes: tuple[tuple[int, ...], ...]  # Of the parameters, in their order in the flat weights.
    adam: Adam = Adam()
    size: float = 0.4  # The root mean square of a matrix's step, as a share of `lr`.
    thinnest: int = 8

    def initial_state(self, weights: Tensor) -> list[Tensor]:
        return self.adam.initial_state(weights)

    def step(self, weights: Tensor, gradient: Tensor, state: list[Tensor], lr: Tensor) -> None:
        change = torch.zeros_like(weights)
        self.adam.step(change, gradient, state, torch.ones_like(lr))
        nesterov = gradient.lerp(state[0], self.adam.beta1)
        sizes = [math.prod(shape) for shape in self.shapes]
        pieces = zip(self.shapes, change.split(sizes), nesterov.split(sizes), strict=True)
        weights.addcmul_(torch.cat([self._change(*each) for each in pieces]), lr)

    def _change(self, shape: tuple[int, ...], by_adam: Tensor, momentum: Tensor) -> Tensor:
        matrix = momentum.view(shape[0] if shape else 1, -1)
        if min(matrix.shape) < self.thinnest:
            return by_adam
        return orthogonalized(matrix).flatten() * (-self.size * math.sqrt(max(matrix.shape)))


def orthogonalized(matrix: Tensor) -> Tensor:
    """With the same singular vectors, and all but the tiniest singular values within 0.68–1.21."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalized(matrix.T).T
    # The products below hold fourth powers of the entries, which must not be subnormal either.
    matrix = (matrix / (torch.linalg.vector_norm(matrix) + 1e-12)).hardshrink(TINY**0.5)
    # Five Newton–Schulz steps, taken on the Gram matrix, which is the smaller.
    gram = matrix @ matrix.T
    product = identity = torch.eye(len(gram), device=gram.device)
    for _ in range(5):
        factor = torch.addmm(3.4445 * identity - 4.775 * gram, gram, gram, alpha=2.0315)
        product, gram = factor @ product, factor @ gram @ factor
    return product @ matrix


@dataclass(frozen=True)
class ScaledLearningRates:
    optimizer: Optimizer
    scales: Tensor  # A factor on the learning rate for each weight.

    def initial_state(self, weights: Tensor) -> list[Tensor]:
        return self.optimizer.initial_state(weights)

    def step(self, weights: Tensor, gradient: Tensor, state: list[Tensor], lr: Tensor) -> None:
        self.optimizer.step(weights, gradient, state, lr * self.scales)


def _average_squares(square: Tensor, gradient: Tensor, decay: float) -> None:
    # Not down to 0, whose root takes several times as long.
    square.lerp_(gradient * gradient, 1 - decay).clamp_(min=TINY**2)
