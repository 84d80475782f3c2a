"""Noisy nets (Fortunato et al., 2018, "Noisy Networks for Exploration")."""

import torch
from torch import Tensor, nn


class NoisyLinear(nn.Module):
    """W = μ + σ ⊙ f(p) f(q)ᵀ and b = μ + σ ⊙ f(q), where p and q stay until they are redrawn."""

    noise_in: Tensor
    noise_out: Tensor

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        bound = inputs**-0.5
        self.weight = nn.Parameter(torch.empty(outputs, inputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(outputs).uniform_(-bound, bound))
        self.weight_std = nn.Parameter(torch.full((outputs, inputs), 0.4 * bound))
        self.bias_std = nn.Parameter(torch.full((outputs,), 0.4 * bound))
        self.register_buffer("noise_in", torch.zeros(inputs), persistent=False)
        self.register_buffer("noise_out", torch.zeros(outputs), persistent=False)

    def forward(self, values: Tensor) -> Tensor:
        return nn.functional.linear(values, *self.perturbed())

    def perturbed(self) -> tuple[Tensor, Tensor]:
        weight = self.weight + self.weight_std * self.noise_out.outer(self.noise_in)
        return weight, self.bias + self.bias_std * self.noise_out


def redraw_noise(network: nn.Module, seed: int | None) -> None:
    """Without a seed, the layers are left with their mean weights."""
    generator = torch.Generator().manual_seed(seed or 0)
    for layer in network.modules():
        for noise in layer.buffers() if isinstance(layer, NoisyLinear) else ():
            normal = torch.randn(len(noise), generator=generator) * (seed is not None)
            noise.copy_(normal.sign() * normal.abs().sqrt())
