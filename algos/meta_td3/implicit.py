"""Implicit MAML (Rajeswaran et al., 2019, "Meta-Learning with Implicit Gradients")."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from ..backend.flat import flatten
from ..backend.optimizers import Optimizer
from ..functional.natural_gradient import conjugate_gradient


@dataclass(frozen=True)
class Proximal:
    """Adds the gradient of λ/2 ‖weights − anchor‖². The anchor is the weights it starts from."""

    optimizer: Optimizer
    strength: float

    def initial_state(self, weights: Tensor) -> list[Tensor]:
        return [weights.clone(), *self.optimizer.initial_state(weights)]

    def step(self, weights: Tensor, gradient: Tensor, state: list[Tensor], lr: Tensor) -> None:
        anchor, *rest = state
        self.optimizer.step(weights, gradient + self.strength * (weights - anchor), rest, lr)


def implicit_gradient(
    training_loss: Tensor,
    test_loss: Tensor,
    parameters: Sequence[Tensor],
    proximal: float,
    iterations: int,
) -> Tensor:
    """The test loss's gradient in the anchor: x with (I + H/λ) x = its gradient in the weights.

    H is the Hessian of the training loss, which the weights minimise along with the proximal term.
    """
    test_gradient = flatten(torch.autograd.grad(test_loss, parameters, materialize_grads=True))
    slopes = torch.autograd.grad(
        training_loss, parameters, create_graph=True, materialize_grads=True
    )
    slope = torch.cat([each.flatten() for each in slopes])

    def product(vector: Tensor) -> Tensor:
        curved = torch.autograd.grad(
            slope.dot(vector), parameters, retain_graph=True, materialize_grads=True
        )
        return vector + flatten(curved) / proximal

    # It stops where the curvature is negative, since the weights are then at no minimum.
    return conjugate_gradient(product, test_gradient, iterations)[0]
