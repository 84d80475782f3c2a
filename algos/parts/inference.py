"""Runs a stack of layers on NumPy arrays with as little overhead as its layers allow."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from ...contracts import Array
from .networks import AsVectors
from .normalizers import Standardize

Forward = Callable[[Array], Array]


def array_function(
    layers: Sequence[nn.Module], shape: tuple[int, ...], device: torch.device
) -> Forward:
    """`layers` for inputs of one shape. The next call overwrites the result.

    A small network costs torch five times more in dispatch than in arithmetic. So where every
    layer has a NumPy counterpart, those run instead, on views of the weights and in fixed arrays.
    """
    value = first = np.empty(shape, np.float32)
    calls: list[Callable[[], object]] = []
    for layer in layers:
        if type(layer) is nn.Linear:
            result = np.empty((len(value), layer.out_features), np.float32)
            calls.append(partial(np.dot, value, _view(layer.weight).T, result))
            calls.append(partial(np.add, result, _view(layer.bias)[None], result))
            value = result
        elif type(layer) is Standardize:
            calls.append(partial(np.subtract, value, _view(layer.mean)[None], value))
            calls.append(partial(np.multiply, value, _view(layer.scale)[None], value))
        elif type(layer) is nn.Hardtanh:
            calls.append(partial(np.maximum, value, np.full_like(value, layer.min_val), out=value))
            calls.append(partial(np.minimum, value, np.full_like(value, layer.max_val), out=value))
        elif type(layer) is nn.ReLU:
            calls.append(partial(np.maximum, value, np.zeros_like(value), out=value))
        elif type(layer) is nn.Tanh:
            calls.append(partial(np.tanh, value, value))
        elif type(layer) is AsVectors:
            value = value.reshape(len(value), -1)
        else:
            return _through_torch(layers, device)

    def forward(inputs: Array) -> Array:
        first[...] = inputs
        for call in calls:
            call()
        return value

    return forward


def _through_torch(layers: Sequence[nn.Module], device: torch.device) -> Forward:
    @torch.inference_mode()
    def forward(inputs: Array) -> Array:
        value = torch.from_numpy(inputs).to(device)
        for layer in layers:
            value = layer(value)
        return _view(value)

    return forward


def _view(tensor: Tensor) -> Array:
    return tensor.numpy(force=True)
