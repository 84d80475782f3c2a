"""Optimisers as functions of flat tensors, so that they compile along with the loss."""

from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor


class Optimizer(Protocol):
    """Its `repr` must hold its settings, because compiled code is cached under it."""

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
        mean.lerp_(gradient, 1 - self.beta1)
        square.mul_(self.beta2).addcmul_(gradient, gradient, value=1 - self.beta2)
        # The same averages of a constant 1 are the bias corrections, 1 − βᵗ.
        filled[0].mul_(self.beta1).add_(1 - self.beta1)
        filled[1].mul_(self.beta2).add_(1 - self.beta2)
        # Stacked, they are worked out once. Compiled code would do so for every weight.
        unbias, correction = torch.stack([1 / filled[0], filled[1].rsqrt()])
        weights.addcdiv_(
            mean * (lr * unbias), _root(square).mul_(correction).add_(self.eps), value=-1
        )


@dataclass(frozen=True)
class RMSprop:
    decay: float = 0.99
    eps: float = 1e-8

    def initial_state(self, weights: Tensor) -> list[Tensor]:
        return [torch.zeros_like(weights)]

    def step(self, weights: Tensor, gradient: Tensor, state: list[Tensor], lr: Tensor) -> None:
        (square,) = state
        square.mul_(self.decay).addcmul_(gradient, gradient, value=1 - self.decay)
        weights.addcdiv_(gradient * lr, _root(square).add_(self.eps), value=-1)


@dataclass(frozen=True)
class OwnRates:
    """The first of its state is a factor on the learning rate for each weight."""

    optimizer: Optimizer

    def initial_state(self, weights: Tensor) -> list[Tensor]:
        return [torch.ones_like(weights), *self.optimizer.initial_state(weights)]

    def step(self, weights: Tensor, gradient: Tensor, state: list[Tensor], lr: Tensor) -> None:
        self.optimizer.step(weights, gradient, state[1:], lr * state[0])


def _root(square: Tensor) -> Tensor:
    return square.add(1e-36).sqrt_()  # The root of an exact 0 takes several times as long.
