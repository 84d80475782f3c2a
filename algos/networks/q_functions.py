"""The off-policy learners' networks, out of the shared parts."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ...contracts import Space
from .config import ContinuousNetworkConfig, NetworkConfig, OffPolicyNetworkConfig
from .fields import vector_size
from .inputs import uses_cnn
from .torsos import ACTIVATIONS, make_torso


def make_body(
    space: Space, config: OffPolicyNetworkConfig, hidden: Sequence[int]
) -> tuple[nn.Sequential, int]:
    """A CNN for images and otherwise an MLP, and how many features it gives."""
    encoder = NetworkConfig(encoder=config.encoder)
    if uses_cnn(space, encoder):
        return make_torso(space, encoder)
    return _mlp(vector_size(space), hidden, config)


def make_network(space: Space, config: OffPolicyNetworkConfig, outputs: int) -> nn.Sequential:
    body, features = make_body(space, config, config.hidden)
    return body.append(_output(features, outputs, config))


class Critic(nn.Module):
    def __init__(self, space: Space, config: ContinuousNetworkConfig, action_size: int) -> None:
        super().__init__()
        self.before, features = make_body(space, config, config.hidden[: config.action_layer])
        later = config.hidden[config.action_layer :]
        self.after, features = _mlp(features + action_size, later, config)
        self.output = _output(features, 1, config)

    def forward(self, features: Tensor, actions: Tensor) -> Tensor:
        values: Tensor = self.output(self.after(torch.cat([self.before(features), actions], 1)))
        return values.squeeze(1)


def _mlp(
    size: int, hidden: Sequence[int], config: OffPolicyNetworkConfig
) -> tuple[nn.Sequential, int]:
    layers = nn.Sequential()
    for width in hidden:
        layers.append(nn.Linear(size, width))
        if config.layer_norm:
            layers.append(nn.LayerNorm(width))
        layers.append(ACTIVATIONS[config.activation]())
        size = width
    return layers, size


def _output(features: int, size: int, config: OffPolicyNetworkConfig) -> nn.Linear:
    layer = nn.Linear(features, size)
    if bound := config.output_init:
        for parameter in layer.parameters():
            nn.init.uniform_(parameter, -bound, bound)
    return layer
