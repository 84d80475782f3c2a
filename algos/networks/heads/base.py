"""What every head offers."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ....contracts import Array
from ...policy import Actor


class Head(nn.Module, ABC):
    """Distributions are plain tensors of parameters, one row a sample, so they can be compiled."""

    # How many outputs the head takes from the network.
    size: int

    @abstractmethod
    def log_prob(self, distribution: Tensor, action: Tensor) -> Tensor: ...

    @abstractmethod
    def entropy(self, distribution: Tensor) -> Tensor: ...

    @abstractmethod
    def kl(self, old: Tensor, new: Tensor) -> Tensor: ...

    @abstractmethod
    def mode(self, outputs: Tensor) -> Tensor:
        """The deterministic action."""

    @abstractmethod
    def draw_noise(self, rng: np.random.Generator, steps: int) -> Array: ...

    @abstractmethod
    def sample(self, distribution: Array, noise: Array) -> Array:
        """Noise of zero gives the deterministic action."""

    @abstractmethod
    def to_env(self, actions: Any) -> Any:
        """An array or a tensor of actions in the env's own terms."""

    def sampler(self) -> Actor:
        """From the network's outputs and noise to actions."""

        @torch.inference_mode()
        def sample(outputs: Array, noise: Array) -> Array:
            return self.sample(self(torch.tensor(outputs, device=device)).numpy(force=True), noise)

        device = next((each.device for each in (*self.parameters(), *self.buffers())), None)
        return sample
