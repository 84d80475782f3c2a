"""Random programs of tensor operations, to hold the compiler against eager torch."""

import math
import random

import torch
from torch.nn import functional as F  # noqa: N812

DTYPES = [torch.float32] * 4 + [torch.float64, torch.int64, torch.int32, torch.uint8, torch.bool]
SIZES = [1, 2, 3, 5, 7, 8, 9, 16, 17, 33, 70]


def axis(rng, x):
    return rng.randrange(-x.ndim, x.ndim)


def some_axes(rng, x):
    return rng.sample(range(x.ndim), rng.randint(1, x.ndim))


def sliced(rng, x):
    return x.transpose(0, axis(rng, x))[rng.randrange(2) :: rng.randint(1, 3)]


def indices(rng, x, size):
    return x.nan_to_num(0, 0, 0).long().remainder(size)


# Each takes a generator and three tensors. On small multiples of ½ these round nothing.
EXACT = [
    lambda r, a, b, c: a + b,
    lambda r, a, b, c: torch.sub(a, b, alpha=r.choice([1, 2])),
    lambda r, a, b, c: r.choice([2, 0.5]) - a,
    lambda r, a, b, c: a * b,
    lambda r, a, b, c: a * r.choice([-1, 1, 0, 0.5, True]),
    lambda r, a, b, c: r.choice([torch.neg, torch.abs, torch.sign, torch.round, torch.relu])(a),
    lambda r, a, b, c: r.choice([torch.isnan, torch.logical_not, torch.bitwise_not])(a),
    lambda r, a, b, c: a ** r.choice([0, 1, 2]),
    lambda r, a, b, c: r.choice([torch.minimum, torch.maximum, torch.clamp_min])(a, b),
    lambda r, a, b, c: r.choice([torch.logical_and, torch.logical_or])(a, b),
    lambda r, a, b, c: r.choice([torch.bitwise_and, torch.bitwise_or])(a, b),
    lambda r, a, b, c: r.choice([torch.lt, torch.le, torch.gt, torch.ge, torch.eq, torch.ne])(
        a, r.choice([b, b, 1, 0.5, -1, 300, math.nan])
    ),
    lambda r, a, b, c: a.clamp(r.choice([None, -1, 0.5]), r.choice([1, -2.5, math.inf])),
    lambda r, a, b, c: a.clamp(b, c),
    lambda r, a, b, c: torch.where(a > 0, b, r.choice([c, 1.5, 2])),
    lambda r, a, b, c: a.masked_fill(b > 0, r.choice([0, 3, 1.5])),
    lambda r, a, b, c: torch.addcmul(a, b, c, value=2),
    lambda r, a, b, c: F.hardshrink(a, 1) + F.hardtanh(a, -1, 2),
    lambda r, a, b, c: a.nan_to_num(0, 9, 0).clamp(0, 99).to(r.choice(DTYPES)),
    lambda r, a, b, c: a.to(r.choice([torch.bool, torch.float64, torch.float32])),
    lambda r, a, b, c: a.sum(some_axes(r, a), keepdim=r.random() < 0.5),
    lambda r, a, b, c: a.sum(),
    lambda r, a, b, c: a.amax(some_axes(r, a), keepdim=r.random() < 0.5),
    lambda r, a, b, c: a.argmax(axis(r, a), keepdim=r.random() < 0.5),
    lambda r, a, b, c: a.cumsum(axis(r, a)),  # It has no rule.
    lambda r, a, b, c: a @ b.transpose(-1, r.choice([-1, 0])),
    lambda r, a, b, c: torch.addmm(c, a.T, b, beta=r.choice([1, 1, 0, 2])),
    lambda r, a, b, c: torch.cat([a, b, a], axis(r, a)),
    lambda r, a, b, c: torch.stack([a, b], axis(r, a)),
    lambda r, a, b, c: a.index_select(d := axis(r, a), indices(r, b.flatten()[:9], a.shape[d])),
    lambda r, a, b, c: a.gather(d := axis(r, a), indices(r, b, a.shape[d])),
    lambda r, a, b, c: a + torch.arange(a.shape[-1]) + torch.tensor([[2.0]]).mul_(2),
    lambda r, a, b, c: torch.full_like(a, 3) + a.new_ones(1) + a.new_zeros(()),
    lambda r, a, b, c: F.pad(a, [r.randint(-1, 2), 1] * r.randint(1, 2), value=r.choice([0, 1])),
    lambda r, a, b, c: r.choice(a.chunk(3, axis(r, a))).mul_(2),
    lambda r, a, b, c: sliced(r, a),
    lambda r, a, b, c: a.select(axis(r, a), 0),
    lambda r, a, b, c: a.unsqueeze(axis(r, a)),
    lambda r, a, b, c: a.reshape(-1),
    lambda r, a, b, c: a.expand(3, *a.shape),
    lambda r, a, b, c: a.add_(b.clone()),
    lambda r, a, b, c: a.mul_(r.choice([a, 2])),
    lambda r, a, b, c: sliced(r, a).fill_(r.choice([0, 2])),
    lambda r, a, b, c: a.select(d := axis(r, a), 0).copy_(a.select(d, -1)),
    lambda r, a, b, c: a.clamp_(max=1),
    lambda r, a, b, c: a.floor_(),  # No rule, and in place.
]
ROUNDING = [
    lambda r, a, b, c: a / r.choice([b, 3]),
    lambda r, a, b, c: r.choice([torch.exp, torch.expm1, torch.log, torch.log1p, torch.tanh])(a),
    lambda r, a, b, c: r.choice([torch.sqrt, torch.rsqrt, torch.reciprocal, torch.sigmoid])(a),
    lambda r, a, b, c: r.choice([F.softplus, F.elu, F.silu, F.leaky_relu, F.logsigmoid])(a),
    lambda r, a, b, c: a ** r.choice([3, 0.5, -1, -2, 1.5]),
    lambda r, a, b, c: torch.addcdiv(a, b, c, value=-1),
    lambda r, a, b, c: a.mean(some_axes(r, a)),
    lambda r, a, b, c: torch.linalg.vector_norm(a, dim=some_axes(r, a)),
    lambda r, a, b, c: r.choice([torch.softmax, torch.log_softmax, torch.logsumexp])(a, axis(r, a)),
]


def fill(tensor, generator):
    values = torch.randint(-6, 7, tensor.shape, generator=generator)
    if not tensor.is_floating_point():
        return tensor.copy_(values if tensor.is_signed() else values.clamp(min=0))
    odd = torch.tensor([math.nan, math.inf, -math.inf])[values % 3]
    share = 0.05 * (torch.rand((), generator=generator) < 0.3)
    is_odd = torch.rand(tensor.shape, generator=generator) < share
    return tensor.copy_(torch.where(is_odd, odd, values / 2))


class Graph:
    """Calling it changes `inputs` and writes `outputs`. Most of its results stay inside."""

    def __init__(self, seed, length=25):
        rng = random.Random(seed)
        sizes = rng.choices(SIZES, k=2)
        shapes = [sizes, sizes, sizes, sizes[::-1], sizes[1:], [sizes[0], 1], [], [3, *sizes]]
        self.inputs = [torch.empty(shape, dtype=rng.choice(DTYPES)) for shape in shapes]
        self.refill(seed)
        self._steps, exact, results = [], [each.clone() for each in self.inputs], []
        while len(self._steps) < length:
            operation = rng.choice(EXACT + ROUNDING)
            step = operation, rng.random(), rng.choices(range(len(exact)), k=3)
            try:
                result = self._take(step, exact)
            except (RuntimeError, IndexError, ValueError, TypeError):  # Torch refuses it too.
                continue
            if 0 < result.numel() < 20_000:
                self._steps.append(step)
                results.append(result)
                exact += [result] * (operation in EXACT)
        kept = rng.sample(range(length), length // 2)
        self.outputs = {n: torch.empty(results[n].shape, dtype=results[n].dtype) for n in kept}

    def refill(self, seed):
        generator = torch.Generator().manual_seed(seed)
        for each in self.inputs:
            fill(each, generator)

    def __call__(self):
        exact, results = list(self.inputs), []
        for step in self._steps:
            results.append(self._take(step, exact))
            exact += results[-1:] * (step[0] in EXACT)
        for number, output in self.outputs.items():
            output.copy_(results[number])

    def state(self):
        return [each.clone() for each in (*self.inputs, *self.outputs.values())]

    @staticmethod
    def _take(step, pool):
        operation, seed, picks = step
        return operation(random.Random(seed), *(pool[each] for each in picks))
