"""What each ATen operation means. To add one, add an entry under its name without the last `_`.

An entry takes the operation's arguments. Where they do not fit it, or it raises
`NotImplementedError`, the operation runs as a call of torch, like one that has no entry.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from . import expressions as e
from .convolutions import convolve
from .expressions import Expression, where
from .recorder import Call, Recording, tensors_in
from .statements import Builder, Statement

_INTEGERS = (torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64)
_DTYPES = (*_INTEGERS, torch.float32, torch.float64)
_FEW_IMAGES = 16
_LONG_VECTOR, _PARTS = 2**16, 128
_POWERS: dict[float, Callable[[Expression], Any]] = {
    0: lambda x: 1,
    1: lambda x: x,
    2: lambda x: x * x,
    3: lambda x: x * x * x,
    0.5: e.sqrt,
    -1: lambda x: 1 / x,
    -2: lambda x: 1 / (x * x),
}


def _unknown() -> Any:
    raise NotImplementedError


def _truth(x: Expression) -> Expression:
    return e.cast(x, torch.bool)


# From the elements of the arguments, cast to their common type, to the element of the result.
POINTWISE: dict[str, Callable[..., Any]] = {
    "add": lambda a, b, alpha=1: a + b * alpha,
    "sub": lambda a, b, alpha=1: a - b * alpha,
    "rsub": lambda a, b, alpha=1: b - a * alpha,
    "mul": lambda a, b: a * b,
    "div": lambda a, b: a / b,
    "neg": lambda x: -x,
    "abs": e.absolute,
    "sign": lambda x: e.cast(x > 0, x.dtype) - e.cast(x < 0, x.dtype),
    "sgn": lambda x: POINTWISE["sign"](x),
    "round": lambda x: e.apply("rint", x) if x.dtype.is_floating_point else x,
    "reciprocal": lambda x: 1 / x,
    "sqrt": e.sqrt,
    "rsqrt": lambda x: 1 / e.sqrt(x),
    "pow": lambda x, power: (_POWERS.get(power) or _unknown())(x),
    "exp": e.exp,
    "expm1": e.expm1,
    "log": e.log,
    "log1p": e.log1p,
    "lerp": lambda a, b, t: where(
        e.absolute(t := e.cast(t, a.dtype)) < 0.5, a + t * (b - a), b - (b - a) * (1 - t)
    ),
    "addcmul": lambda a, b, c, value=1: a + value * b * c,
    "addcdiv": lambda a, b, c, value=1: a + value * b / c,
    "minimum": e.minimum,
    "maximum": e.maximum,
    "clamp": e.clamp,
    "clamp_min": e.maximum,
    "clamp_max": e.minimum,
    "where": where,
    "masked_fill": lambda x, mask, value: where(mask, value, x),
    "lt": lambda a, b: a < b,
    "le": lambda a, b: a <= b,
    "gt": lambda a, b: a > b,
    "ge": lambda a, b: a >= b,
    "eq": Expression.equals,
    "ne": Expression.differs,
    "isnan": lambda x: x.differs(x),
    "logical_not": lambda x: x.equals(0),
    "logical_and": lambda a, b: _truth(a) & _truth(b),
    "logical_or": lambda a, b: _truth(a) | _truth(b),
    "bitwise_not": lambda x: x ^ -1,
    "bitwise_and": lambda a, b: a & b,
    "bitwise_or": lambda a, b: a | b,
    "relu": lambda x: e.maximum(x, 0),
    "threshold_backward": lambda grad, x, threshold: where(x <= threshold, 0, grad),
    "leaky_relu": lambda x, slope=0.01: where(x > 0, x, x * slope),
    "leaky_relu_backward": lambda grad, x, slope, _: where(x > 0, grad, grad * slope),
    "hardtanh": lambda x, low=-1, high=1: e.clamp(x, low, high),
    "hardtanh_backward": lambda grad, x, low, high: where((x <= low) | (x >= high), 0, grad),
    "hardshrink": lambda x, bound=0.5: where(e.absolute(x) <= bound, 0, x),
    "tanh": e.tanh,
    "tanh_backward": lambda grad, y: grad * (1 - y * y),
    "sigmoid": e.sigmoid,
    "sigmoid_backward": lambda grad, y: grad * (1 - y) * y,
    "log_sigmoid_backward": lambda grad, x, _: grad * e.sigmoid(-x),
    "silu": lambda x: x / (1 + e.exp(-x)),
    "silu_backward": lambda grad, x: grad * (y := e.sigmoid(x)) * (1 + x * (1 - y)),
    "elu": lambda x, alpha=1: where(x > 0, x, alpha * e.expm1(x)),
    "elu_backward": lambda grad, alpha, scale, rate, is_result, x: where(
        x <= 0,
        grad * rate * (x + alpha * scale if is_result else alpha * scale * e.exp(x * rate)),
        grad * scale,
    ),
    "softplus": lambda x, beta=1, linear=20: where(
        x * beta > linear, x, e.log1p(e.exp(x * beta)) * (1 / beta)
    ),
    "softplus_backward": lambda grad, x, beta, linear: where(
        x * beta > linear, grad, grad * e.sigmoid(x * beta)
    ),
}

# The one argument, or the number, that the result is a cast of.
COPIES: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("clone", "_to_copy", "scalar_tensor"), lambda x, **_: x),
    **dict.fromkeys(("copy", "fill", "full", "full_like"), lambda _, x, *__, **___: x),
    **dict.fromkeys(("zero", "zeros", "zeros_like", "new_zeros"), lambda *_, **__: 0),
    "new_full": lambda _, __, x, **___: x,
    **dict.fromkeys(("ones", "ones_like", "new_ones"), lambda *_, **__: 1),
}

# These get a `Builder`, the result and the arguments.
COMPOSITE: dict[str, Callable[..., object]] = {}


def rule(*names: str) -> Callable[[Callable[..., object]], None]:
    return lambda function: COMPOSITE.update(dict.fromkeys(names, function))


def lower(recording: Recording) -> list[Statement]:
    return [each for call in recording.calls for each in _lower_call(recording, call)]


def _lower_call(recording: Recording, call: Call) -> list[Statement]:
    b = Builder(recording, call)
    inputs, outputs = tensors_in([call.arguments, call.options]), tensors_in(call.result)
    by_torch = Statement(call, [*map(b.view, outputs + call.mutated)], [*map(b.view, inputs)])
    if "out" in call.options or any(
        t.dtype not in _DTYPES or not t.numel() for t in inputs + outputs
    ):
        return [by_torch]
    try:
        if call.name in POINTWISE:
            _pointwise(b, call)
        elif call.name in COPIES:
            source = COPIES[call.name](*call.arguments, **call.options)
            b.assign(call.result, b.operand(source, call.result.dtype))
        else:
            (COMPOSITE.get(call.name) or _unknown())(
                b, call.result, *call.arguments, **call.options
            )
    except (NotImplementedError, TypeError):
        return [by_torch]
    return b.statements


def _pointwise(b: Builder, call: Call) -> None:
    out, arguments = call.result, call.arguments
    if call.name in ("lt", "le", "gt", "ge", "eq", "ne"):
        dtype = torch.result_type(*arguments)
    else:
        # A tensor without axes counts as a number, which does not widen the others.
        wide = [t.dtype for t in tensors_in(arguments) if t.ndim or out.dtype == torch.bool]
        dtype = functools.reduce(torch.promote_types, wide, out.dtype)
    operands = [b.operand(each, dtype) for each in arguments]
    if call.name == "pow":  # Its rule goes by the exponent.
        operands[1] = arguments[1]
    options = {name: b.operand(each, dtype) for name, each in call.options.items()}
    b.assign(out, POINTWISE[call.name](*operands, **options))


@rule("empty", "empty_like", "new_empty", "empty_strided", "new_empty_strided")
def _empty(*_: Any, **__: Any) -> None:
    pass


@rule("arange", "eye", "linspace")
def _constant(b: Builder, out: Tensor, *arguments: Any, **options: Any) -> None:
    if tensors_in(arguments):
        raise NotImplementedError
    b.assign(out, b.load(b.call.operator(*arguments, **options)))


@rule("sum", "mean")
def _sum(b: Builder, out: Tensor, x: Tensor, axes: Any = None, *_: Any, **__: Any) -> None:
    share = out.numel() / x.numel() if b.call.name == "mean" else 1
    b.reduce("add", e.cast(b.load(x), out.dtype) * share, x, axes, out)


@rule("amax")
def _amax(b: Builder, out: Tensor, x: Tensor, axes: Any = None, keepdim: bool = False) -> None:
    b.reduce("max", b.load(x), x, axes, out)


@rule("argmax")
def _argmax(b: Builder, out: Tensor, x: Tensor, axis: int, keepdim: bool = False) -> None:
    """The first of equals, and a NaN before all."""
    size, values = x.size(axis) if x.ndim else _unknown(), b.load(x)
    is_top = values.equals(b.reduce("max", values, x, axis)) | values.differs(values)
    countdown = torch.arange(size, 0, -1).view(-1, *[1] * (x.ndim - 1 - axis % x.ndim))
    first = b.reduce("max", where(is_top, b.load(countdown), 0), x, axis)
    b.assign(out.view(first.detail.shape), size - first)


@rule("linalg_vector_norm")
def _norm(b: Builder, out: Tensor, x: Tensor, order: float = 2, axes: Any = None, *_: Any) -> None:
    if order != 2:
        raise NotImplementedError
    terms = b.load(x) * b.load(x)
    if x.ndim == 1 and len(x) >= _LONG_VECTOR:  # In parts, which threads can share.
        sums = b.temporary([_PARTS + 1], x.dtype)
        whole = (len(x) // _PARTS - 1) * _PARTS  # So that the rest is never empty.
        for part, place in ((x[:whole].view(_PARTS, -1), sums[:-1]), (x[None, whole:], sums[-1:])):
            b.reduce("add", b.load(part) * b.load(part), part, 1, place)
        x, terms = sums, b.load(sums)
    squares = b.reduce("add", terms, x, axes)
    b.assign(out.view(squares.detail.shape), e.sqrt(squares))


@rule("logsumexp")
def _logsumexp(b: Builder, out: Tensor, x: Tensor, axes: Any, keepdim: bool = False) -> None:
    top = b.reduce("max", b.load(x), x, axes)
    shift = where(e.absolute(top) < math.inf, top, 0)
    total = b.reduce("add", e.exp(b.load(x) - shift), x, axes)
    b.assign(out.view(top.detail.shape), e.log(total) + shift)


@rule("_softmax", "_log_softmax")
def _softmax(b: Builder, out: Tensor, x: Tensor, axis: int, _: bool) -> None:
    shifted = b.load(x) - b.reduce("max", b.load(x), x, axis)
    total = b.reduce("add", e.exp(shifted), x, axis)
    if b.call.name == "_softmax":
        b.assign(out, e.exp(shifted) / total)
    else:
        logarithm = b.assign(b.temporary(total.detail.shape, x.dtype), e.log(total))
        b.assign(out, shifted - b.load(logarithm))


@rule("_softmax_backward_data")
def _softmax_backward(b: Builder, out: Tensor, grad: Tensor, y: Tensor, axis: int, _: Any) -> None:
    b.assign(out, b.load(y) * (b.load(grad) - b.reduce("add", b.load(grad) * b.load(y), y, axis)))


@rule("_log_softmax_backward_data")
def _log_softmax_backward(b: Builder, out: Tensor, grad: Tensor, y: Tensor, *rest: Any) -> None:
    b.assign(out, b.load(grad) - e.exp(b.load(y)) * b.reduce("add", b.load(grad), y, rest[0]))


@rule("log_sigmoid_forward")
def _log_sigmoid(b: Builder, outs: list[Tensor], x: Tensor) -> None:
    b.assign(outs[0], e.log_sigmoid(b.load(x)))
    b.assign(outs[1], e.exp(-e.absolute(b.load(x))))


@rule("binary_cross_entropy_with_logits")
def _cross_entropy(b: Builder, out: Tensor, x: Tensor, target: Tensor, *rest: Any) -> None:
    if list(rest) != [None, None, 0] or x.dtype != target.dtype:  # No weights and no reduction.
        raise NotImplementedError
    b.assign(out, (1 - b.load(target)) * b.load(x) - e.log_sigmoid(b.load(x)))


@rule("native_layer_norm")
def _layer_norm(b: Builder, outs: list[Tensor], x: Tensor, shape: Any, *rest: Any) -> None:
    (y, mean, rstd), (weight, bias, eps) = outs, rest
    axes, share = range(-len(shape), 0), 1 / math.prod(shape)
    centred = b.load(x) - b.reduce("add", b.load(x) * share, x, axes, mean)
    b.assign(rstd, 1 / e.sqrt(b.reduce("add", centred * centred, x, axes) * share + eps))
    scaled = centred * b.load(rstd) * (1 if weight is None else b.load(weight))
    b.assign(y, scaled if bias is None else scaled + b.load(bias))


@rule("native_layer_norm_backward")
def _layer_norm_backward(b: Builder, outs: list[Any], grad: Tensor, x: Tensor, *rest: Any) -> None:
    shape, mean, rstd, weight, *_ = rest
    axes, share = range(-len(shape), 0), 1 / math.prod(shape)
    unit = (b.load(x) - b.load(mean)) * b.load(rstd)
    for out, terms in zip(outs[1:], (b.load(grad) * unit, b.load(grad)), strict=True):
        if out is not None:
            b.assign(out, terms, "add", x)
    if outs[0] is not None:
        scaled = b.load(grad) * (1 if weight is None else b.load(weight))
        total, along = (b.reduce("add", each, x, axes) for each in (scaled, scaled * unit))
        b.assign(outs[0], (scaled - (total + unit * along) * share) * b.load(rstd))


@rule("mm")
def _mm(b: Builder, out: Tensor, left: Tensor, right: Tensor) -> None:
    b.multiply(out, left, right, None)


@rule("addmm")
def _addmm(
    b: Builder, out: Tensor, bias: Tensor, left: Tensor, right: Tensor, **scales: float
) -> None:
    if scales:
        b.multiply(product := b.temporary(out.shape, out.dtype), left, right, None)
        beta, alpha = scales.get("beta", 1) or _unknown(), scales.get("alpha", 1)
        b.assign(out, b.load(bias) * beta + b.load(product) * alpha)
    else:
        b.multiply(out, left, right, bias)


@rule("convolution")
def _convolution(b: Builder, out: Tensor, x: Tensor, weight: Tensor, bias: Any, *rest: Any) -> None:
    """For acting. On a few images, a product with each one's patches beats torch's set-up."""
    strides, *plain = rest
    if b.call.with_grad or len(x) > _FEW_IMAGES or plain != [[0, 0], [1, 1], False, [0, 0], 1]:
        raise NotImplementedError
    convolve(b, out, x, weight, bias, strides)


@rule("cat", "stack")
def _join(b: Builder, out: Tensor, parts: list[Tensor], axis: int = 0) -> None:
    parts = [each.unsqueeze(axis) for each in parts] if b.call.name == "stack" else parts
    for part, place in zip(parts, out.split([p.shape[axis] for p in parts], axis), strict=True):
        b.assign(place, b.load(part))


@rule("slice_backward", "select_backward")
def _embed(b: Builder, out: Tensor, grad: Tensor, shape: Any, *place: Any) -> None:
    b.assign(out, 0)
    narrowed = getattr(torch.ops.aten, b.call.name.removesuffix("_backward"))
    b.assign(narrowed(out, *place), b.load(grad))


@rule("constant_pad_nd")
def _pad(b: Builder, out: Tensor, x: Tensor, widths: list[int], value: float = 0) -> None:
    inner = b.assign(out, value) if min(widths, default=0) >= 0 else _unknown()
    for axis, before in enumerate(widths[::2], 1):
        inner = inner.narrow(-axis, before, x.shape[-axis])
    b.assign(inner, b.load(x))


@rule("index_select")
def _index_select(b: Builder, out: Tensor, x: Tensor, axis: int, index: Tensor) -> None:
    behind = x.ndim - 1 - axis % x.ndim if x.ndim else _unknown()
    b.gather(out, x, axis, index.view(-1, *[1] * behind))


@rule("gather")
def _gather(b: Builder, out: Tensor, x: Tensor, axis: int, index: Tensor) -> None:
    corner = [slice(None if at == axis % x.ndim else n) for at, n in enumerate(index.shape)]
    b.gather(out, x[tuple(corner)] if x.ndim and index.ndim else _unknown(), axis, index)
