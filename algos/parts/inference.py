"""Runs a stack of layers on NumPy arrays with as little overhead as its layers allow."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Discrete
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor, nn

from ...contracts import MASK, Array
from ..spaces import part_at
from ..updates.transfer import as_tensor
from .cues import Cues, ForHead, run
from .fields import Concatenate, Mask, OneHot, vector_size
from .heads.discrete import IMPOSSIBLE
from .images import FirstConvolution, FlattenImages, ImageInput, SecondConvolution
from .inputs import AsVectors
from .noisy import NoisyLinear
from .normalizers import Standardize, StandardizeImages

Forward = Callable[[Array], Array]

_MOST_IMAGES = 16  # Torch's convolutions are quicker once the batch outweighs their overhead.


def array_function(
    layers: Sequence[nn.Module], shape: tuple[int, ...], device: torch.device
) -> Forward:
    """`layers` for inputs of one shape. The next call overwrites the result.

    On a few samples, torch spends several times more on dispatch than on arithmetic. So where
    each layer has a NumPy counterpart, those run instead, in fixed arrays.
    """
    has_images = isinstance(layers[0], ImageInput)
    if has_images and (device.type != "cpu" or shape[0] > _MOST_IMAGES):
        return _through_torch(layers, device)
    if any(type(layer) not in _COUNTERPARTS for layer in layers):
        return _through_torch(layers, device)
    program = _Program(layers[0], shape)
    for layer in layers:
        _COUNTERPARTS[type(layer)](program, layer)
    program.apply_scale()
    first, calls, result = program.inputs, program.calls, program.value

    def forward(inputs: Array) -> Array:
        first[...] = inputs
        for call in calls:
            call()
        return result

    return forward


class _Program:
    """The calls so far, and where they leave their result. Each call costs a microsecond or two."""

    def __init__(self, first: nn.Module, shape: tuple[int, ...]) -> None:
        self.calls: list[Callable[[], object]] = []
        # A factor that `value` still lacks. The next weights take it up.
        self.scale: Array | None = None
        # Where `value` is stored feature by feature above a row of ones, which adds the next bias.
        self.padded: Array | None = None
        self.inputs: Array
        self.value: Array
        if isinstance(first, Concatenate):
            self.inputs = self.value = np.zeros(shape, first.layout)
        elif isinstance(first, ImageInput | OneHot):
            self.inputs = self.value = np.empty(shape, np.float32)
        else:
            self.inputs = self.new_vectors(shape[0], math.prod(shape[1:])).reshape(shape)

    def add(self, function: Callable[..., object], *arguments: Any, **options: Any) -> None:
        self.calls.append(partial(function, *arguments, **options))

    def new_vectors(self, count: int, size: int) -> Array:
        self.padded = np.ones((size + 1, count), np.float32)
        self.value = self.padded[:-1].T
        return self.value

    def like_value(self, numbers: Any) -> Array:
        """Arrays of one shape and order take half the time of broadcasting."""
        return np.full_like(self.value, numbers)

    def apply_scale(self) -> None:
        if self.scale is not None:
            self.add(np.multiply, self.value, self.like_value(self.scale), self.value)
            self.scale = None

    def one_hot(self, layer: OneHot) -> None:
        choices = np.arange(layer.start, layer.start + layer.size)
        given = self.value[:, None]
        self.add(np.equal, given, choices, self.new_vectors(len(given), layer.size))

    def concatenate(self, layer: Any) -> None:
        rest = self.new_vectors(len(self.inputs), layer.size)
        for field in layer.fields:
            part, space = part_at(field.path, self.inputs), field.space
            own, rest = np.split(rest, [vector_size(space)], axis=1)
            if isinstance(space, Discrete):
                self.add(np.equal, part[:, None], space.start + np.arange(space.n), own)
            else:
                self.add(np.copyto, own.reshape(part.shape), part, "unsafe")

    def standardize(self, layer: Standardize) -> None:
        mean, scale = (
            _view(each).reshape(self.value.shape[1:]) for each in (layer.mean, layer.scale)
        )
        if mean.any():
            self.add(np.subtract, self.value, self.like_value(mean), self.value)
        self.scale = scale

    def images(self, layer: ImageInput) -> None:
        self.standardize(layer)
        self.scale = _view(layer.scale).reshape(-1)[:1]  # All pixels share it.
        images = self.value  # From here on, they have their channels last.
        is_first = layer.channels_first
        self.value = (
            np.moveaxis(images, 1, 3) if is_first else images.reshape(*images.shape[:3], -1)
        )

    def clip(self, layer: nn.Hardtanh) -> None:
        scale = 1 if self.scale is None else self.scale
        self.add(np.maximum, self.value, self.like_value(layer.min_val / scale), out=self.value)
        self.add(np.minimum, self.value, self.like_value(layer.max_val / scale), out=self.value)

    def flatten(self, layer: nn.Module) -> None:
        if self.value.ndim > 2:
            self.value = self.value.reshape(len(self.value), -1)

    def affine(self, layer: nn.Linear | NoisyLinear) -> None:
        own = layer.perturbed() if isinstance(layer, NoisyLinear) else (layer.weight, layer.bias)
        weight = _view(own[0]) if self.scale is None else _view(own[0]) * self.scale
        bias = np.zeros(len(weight), np.float32) if own[1] is None else _view(own[1])
        value, padded, self.scale = self.value, self.padded, None
        result = self.new_vectors(len(value), len(weight))
        if padded is None:
            self.add(weight.dot, value.T, result.T)
            self.add(np.add, result, self.like_value(bias), result)
        else:
            self.add(np.column_stack([weight, bias]).dot, padded, result.T)

    def convolution(self, layer: nn.Conv2d) -> None:
        """A product with each image's patches, which for one image still fit the cache."""
        windows = sliding_window_view(self.value, layer.kernel_size, axis=(1, 2))
        windows = np.moveaxis(windows[:, :: layer.stride[0], :: layer.stride[1]], 3, -1)
        patches = np.empty(windows.shape[1:], np.float32)
        weight = _view(layer.weight.permute(2, 3, 1, 0).flatten(0, 2).contiguous())
        weight, self.scale = weight if self.scale is None else weight * self.scale, None
        self.value = np.empty((*windows.shape[:3], layer.out_channels), np.float32)
        rows = patches.reshape(-1, len(weight))
        for window, out in zip(windows, self.value, strict=True):
            self.add(np.copyto, patches, window)
            self.add(rows.dot, weight, out.reshape(len(rows), -1))
        if layer.bias is not None:
            self.add(np.add, self.value, self.like_value(_view(layer.bias)), self.value)

    def relu(self, layer: nn.ReLU) -> None:
        self.add(np.maximum, self.value, self.like_value(0), out=self.value)

    def tanh(self, layer: nn.Tanh) -> None:
        self.apply_scale()
        self.add(np.tanh, self.value, self.value)

    def layer_norm(self, layer: nn.LayerNorm) -> None:
        self.apply_scale()
        value, weight, bias = self.value, _view(layer.weight), _view(layer.bias)
        averaging = np.full((value.shape[1], 1), 1 / value.shape[1], np.float32)

        def normalize() -> None:
            centred = value - value.dot(averaging)
            centred /= np.sqrt(np.square(centred).dot(averaging) + layer.eps)
            np.add(centred * weight, bias, value)

        self.add(normalize)

    def for_head(self, layer: ForHead) -> None:
        self.value = self.value[:, : layer.size]

    def mask(self, layer: Mask) -> None:
        forbidden = np.empty(self.value.shape, bool)
        self.add(np.logical_not, self.inputs[MASK], forbidden)
        self.add(np.copyto, self.value, np.float32(IMPOSSIBLE), where=forbidden)


_COUNTERPARTS: dict[type, Callable[[_Program, Any], None]] = {
    OneHot: _Program.one_hot,
    Concatenate: _Program.concatenate,
    Standardize: _Program.standardize,
    StandardizeImages: _Program.standardize,
    ImageInput: _Program.images,
    nn.Hardtanh: _Program.clip,
    AsVectors: _Program.flatten,
    FlattenImages: _Program.flatten,
    nn.Linear: _Program.affine,
    NoisyLinear: _Program.affine,
    FirstConvolution: _Program.convolution,
    SecondConvolution: _Program.convolution,
    nn.Conv2d: _Program.convolution,
    nn.ReLU: _Program.relu,
    nn.Tanh: _Program.tanh,
    nn.LayerNorm: _Program.layer_norm,
    ForHead: _Program.for_head,
    Mask: _Program.mask,
}


def _through_torch(layers: Sequence[nn.Module], device: torch.device) -> Forward:
    @torch.inference_mode()
    def forward(inputs: Array) -> Array:
        observations = as_tensor(inputs).to(device)
        return _view(run(layers, observations, Cues(observations)))

    return forward


def _view(tensor: Tensor) -> Array:
    return tensor.numpy(force=True)
