"""Runs a stack of layers on NumPy arrays with as little overhead as its layers allow."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor, nn

from ...contracts import Array
from ..updates.transfer import as_tensor
from .images import FirstConvolution, FlattenImages, ImageInput
from .networks import AsVectors
from .normalizers import Standardize, StandardizeImages

Forward = Callable[[Array], Array]
_Calls = list[Callable[[], object]]

_MOST_IMAGES = 16  # Torch's convolutions are quicker once the batch outweighs their overhead.


def array_function(
    layers: Sequence[nn.Module], shape: tuple[int, ...], device: torch.device
) -> Forward:
    """`layers` for inputs of one shape. The next call overwrites the result.

    On a few samples, torch spends several times more on dispatch than on arithmetic. So where
    each layer has a NumPy counterpart, those run instead, on the weights and in fixed arrays.
    """
    if isinstance(layers[0], ImageInput) and (device.type != "cpu" or shape[0] > _MOST_IMAGES):
        return _through_torch(layers, device)
    value = first = np.empty(shape, np.float32)
    calls: _Calls = []
    for layer in layers:
        if (result := _translate(layer, value, calls)) is None:
            return _through_torch(layers, device)
        value = result

    def forward(inputs: Array) -> Array:
        first[...] = inputs
        for call in calls:
            call()
        return value

    return forward


def _translate(layer: nn.Module, value: Array, calls: _Calls) -> Array | None:
    """Add the calls that apply a layer, and return where they put the result."""
    if type(layer) is nn.Linear:
        return _affine(value, _view(layer.weight), layer.bias, calls)
    if type(layer) is FirstConvolution or type(layer) is nn.Conv2d:
        return _convolution(layer, value, calls)
    if type(layer) is AsVectors or type(layer) is FlattenImages:
        return value.reshape(len(value), -1)
    if type(layer) is Standardize or type(layer) is StandardizeImages or type(layer) is ImageInput:
        mean, scale = _view(layer.mean)[None], _view(layer.scale)[None]
        if mean.any():
            calls.append(partial(np.subtract, value, mean, value))
        if (scale != 1).any():
            calls.append(partial(np.multiply, value, scale, value))
        if isinstance(layer, ImageInput):  # From here on, images have their channels last.
            return (
                np.moveaxis(value, 1, 3)
                if layer.channels_first
                else value.reshape(*value.shape[:3], -1)
            )
    elif type(layer) is nn.Hardtanh:
        calls.append(partial(np.maximum, value, np.full_like(value, layer.min_val), out=value))
        calls.append(partial(np.minimum, value, np.full_like(value, layer.max_val), out=value))
    elif type(layer) is nn.ReLU:
        calls.append(partial(np.maximum, value, np.zeros_like(value), out=value))
    elif type(layer) is nn.LayerNorm and len(layer.normalized_shape) == 1:
        _layer_norm(layer, value, calls)
    elif type(layer) is nn.Tanh:
        calls.append(partial(np.tanh, value, value))
    else:
        return None
    return value


def _affine(value: Array, weight: Array, bias: Tensor | None, calls: _Calls) -> Array:
    result = np.empty((len(value), len(weight)), np.float32)
    calls.append(partial(np.dot, value, weight.T, result))
    if bias is not None:
        # Adding arrays of one shape takes half the time of broadcasting.
        calls.append(partial(np.add, result, np.tile(_view(bias), (len(value), 1)), result))
    return result


def _layer_norm(layer: nn.LayerNorm, value: Array, calls: _Calls) -> None:
    averaging = np.full((value.shape[1], 1), 1 / value.shape[1], np.float32)
    weight, bias = (
        default if each is None else _view(each)
        for each, default in ((layer.weight, 1), (layer.bias, 0))
    )

    def normalize() -> None:
        centred = value - value.dot(averaging)
        centred /= np.sqrt(np.square(centred).dot(averaging) + layer.eps)
        np.add(centred * weight, bias, value)

    calls.append(normalize)


def _convolution(layer: nn.Conv2d, images: Array, calls: _Calls) -> Array | None:
    """A product with each image's patches, which for one image still fit the cache."""
    if (layer.padding, layer.dilation, layer.groups) != ((0, 0), (1, 1), 1):
        return None
    windows = sliding_window_view(images, layer.kernel_size, axis=(1, 2))
    windows = np.moveaxis(windows[:, :: layer.stride[0], :: layer.stride[1]], 3, -1)
    patches = np.empty(windows.shape[1:], np.float32)
    weight = _view(layer.weight.permute(2, 3, 1, 0).flatten(0, 2).contiguous())
    result = np.empty((*windows.shape[:3], layer.out_channels), np.float32)
    for window, out in zip(windows, result, strict=True):
        calls.append(partial(np.copyto, patches, window))
        rows = patches.reshape(-1, len(weight))
        calls.append(partial(np.dot, rows, weight, out.reshape(len(rows), -1)))
    if layer.bias is not None:
        calls.append(
            partial(np.add, result, np.tile(_view(layer.bias), (*result.shape[1:3], 1)), result)
        )
    return result


def _through_torch(layers: Sequence[nn.Module], device: torch.device) -> Forward:
    @torch.inference_mode()
    def forward(inputs: Array) -> Array:
        value = as_tensor(inputs).to(device)
        for layer in layers:
            value = layer(value)
        return _view(value)

    return forward


def _view(tensor: Tensor) -> Array:
    return tensor.numpy(force=True)
