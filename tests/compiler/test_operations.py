"""Compiled code against eager torch, on other values than those that were recorded."""

import math
import random
import re

import pytest
import torch
from random_graphs import Graph
from torch import nn
from torch.nn import functional as F  # noqa: N812

from drillbook.algos.backend.compiler import rules
from drillbook.algos.backend.compiler.fuser import fuse
from drillbook.algos.backend.compiler.machine import Machine
from drillbook.algos.backend.compiler.program import Program
from drillbook.algos.backend.compiler.recorder import Recording, UntraceableError
from drillbook.algos.backend.compiler.statements import Builder


def compiled(function, *inputs):
    """The program, and the tensors in which it leaves the function's results."""
    outputs = [torch.empty(each.shape, dtype=each.dtype) for each in function(*inputs)]

    def write():
        for output, result in zip(outputs, function(*inputs), strict=True):
            output.copy_(result.detach())

    return Program(Recording(write)), outputs


def assert_like_eager(function, *shapes, torch_calls=(), **tolerances):
    torch.manual_seed(0)
    inputs = [torch.randn(each) for each in shapes]
    program, outputs = compiled(function, *inputs)
    for each in inputs:
        each.normal_()
    program()
    torch.testing.assert_close(outputs, list(function(*inputs)), **tolerances)
    assert set(program.torch_calls) == set(torch_calls)


@pytest.mark.filterwarnings("ignore")
def test_random_graphs(each_machine):
    for seed in range(100 * each_machine, 100 * each_machine + 30):
        graph = Graph(seed)
        program = Program(Recording(graph))
        for values in (1000 + seed, 2000 + seed):
            graph.refill(values)
            graph()
            expected = graph.state()
            graph.refill(values)
            program()
            message = f"seed {seed}: {{}}".format
            close = {"equal_nan": True, "rtol": 1e-5, "atol": 1e-5, "msg": message}
            torch.testing.assert_close(graph.state(), expected, **close)


@pytest.mark.parametrize(
    "function",
    [torch.exp, torch.expm1, torch.log, torch.log1p, torch.tanh, torch.sigmoid, F.softplus],
)
def test_elementary_functions_are_within_a_few_units_of_the_last_place(function):
    sizes = torch.cat([torch.logspace(-44, 38, 4000), torch.linspace(0, 110, 8000)])
    x = torch.cat([sizes, -sizes, torch.tensor([math.inf, -math.inf, math.nan, 88.72, -1])])
    program, (found,) = compiled(lambda x: [function(x)], given := torch.ones_like(x))
    given.copy_(x)
    program()
    expected = function(x.double()).float()
    torch.testing.assert_close(found, expected, rtol=6e-7, atol=1e-38, equal_nan=True)
    assert not program.torch_calls


def test_tanh_reaches_its_bounds_and_stays_within_them():
    program, (found,) = compiled(lambda x: [x.tanh()], torch.linspace(5, 50, 10_000))
    program()
    assert found.max() == found[1000:].min() == 1


def test_a_single_number_keeps_its_type_on_the_way_to_a_truth_value():
    function = lambda x: [x.isnan(), x.logical_not(), x > 0.25]  # noqa: E731
    program, found = compiled(function, x := torch.tensor(0.5))
    x.fill_(math.nan)
    program()
    assert [bool(each) for each in found] == [True, False, False]


def test_matrix_products_of_any_shape(each_machine):
    def products(left, right, bias):
        turned = right.T.contiguous().T
        return [left @ right, torch.addmm(bias, left, turned), left.T.contiguous().T @ turned]

    for rows, depth, columns in [(1, 9, 70), (2, 1, 3), (7, 5, 1), (5, 70, 90), (13, 17, 67)]:
        shapes = (rows, depth), (depth, columns), (columns,)
        assert_like_eager(products, *shapes, atol=2e-5, rtol=1e-5)


def test_transposed_copies(each_machine):
    def copies(x):
        return [x.T.contiguous(), x[:, 16:].T.contiguous(), x[1:].T.contiguous()]

    assert_like_eager(copies, (32, 48), atol=0, rtol=0)


def with_gradients(function):
    def both(*inputs):
        inputs = [each.detach().requires_grad_() for each in inputs]
        result = function(*inputs)
        return [result, *torch.autograd.grad(result.square().sum(), inputs)]

    return both


@pytest.mark.parametrize(
    "function",
    [
        *(torch.tanh, torch.sigmoid, torch.abs, F.relu, F.leaky_relu, F.elu, F.silu, F.softplus),
        *(F.logsigmoid, F.hardtanh, lambda x: F.elu_(x * 2, 0.5), lambda x: F.softplus(x, 2, 1)),
        *(lambda x: x.softmax(0), lambda x: x.log_softmax(1), lambda x: x[1:, ::2] + x[0, 0]),
        lambda x: F.layer_norm(x, (9,)) * x,
        lambda x: F.layer_norm(x, (9,), x[0], x[1]),
        lambda x: F.binary_cross_entropy_with_logits(x, (x > 0).float(), reduction="none"),
        lambda x: x[0].lerp(x[1], 0.8) + x[2].lerp(x[3], x[4].detach()),
        lambda x: torch.distributions.Normal(x[0], x[1].exp()).log_prob(x[2]),
        lambda x: torch.distributions.Categorical(logits=x).entropy(),
    ],
)
def test_layers_and_their_gradients(function):
    assert_like_eager(with_gradients(function), (5, 9), atol=2e-5, rtol=2e-5)


def test_what_has_no_rule_or_what_torch_does_better_runs_between_the_kernels():
    convolution, lstm = nn.Conv2d(2, 3, 3), nn.LSTM(12, 4, batch_first=True)

    def network(images):
        return F.gelu(lstm(convolution(images).relu().flatten(1)[None])[0]).tanh()

    inputs, function = [torch.randn(6, 2, 4, 4)], with_gradients(network)
    program, outputs = compiled(function, *inputs)
    inputs[0].normal_()
    program()
    torch.testing.assert_close(outputs, function(*inputs))
    assert {"convolution", "convolution_backward", "gelu"} <= set(program.torch_calls)
    assert not {"relu", "tanh"} & set(program.torch_calls)


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
@pytest.mark.parametrize(
    ("kernel", "strides"), [((3, 2), (2, 1)), ((4, 2), (2, 1)), ((8, 8), (4, 4))]
)
def test_a_convolution_of_a_few_images_is_compiled_for_acting(layout, kernel, strides):
    @torch.no_grad()
    def convolve(images, weight, bias):
        return [F.conv2d(images.contiguous(memory_format=layout), weight, bias, strides)]

    assert_like_eager(convolve, (3, 4, 17, 14), (5, 4, *kernel), (5,), atol=5e-5, rtol=1e-5)


def test_products_with_few_columns_or_a_factor_that_starts_anywhere():
    def products(x, narrow, flat):
        return [torch.addmm(narrow[0], x.T, narrow), x @ flat[3:].view(128, 128)]

    assert_like_eager(products, (130, 128), (130, 3), (3 + 128**2,), atol=1e-4, rtol=1e-5)


@pytest.mark.parametrize("size", [2**16, 2**16 + 131])
def test_the_norm_of_a_long_vector(size):
    assert_like_eager(lambda x: [torch.linalg.vector_norm(x)], (size,), atol=0, rtol=2e-6)


def test_batch_norm_moves_its_statistics_once_for_each_call():
    layer, x = nn.BatchNorm1d(3, momentum=0.5), torch.randn(8, 3) + 4
    program = Program(Recording(lambda: layer(x)))
    assert layer.running_mean.tolist() == [0, 0, 0]
    program()
    torch.testing.assert_close(layer.running_mean, x.mean(0) / 2)
    assert layer.num_batches_tracked == 1


def test_random_numbers_are_new_in_each_call_and_compiling_draws_none():
    torch.manual_seed(0)
    expected = [2 * torch.randn(3) for _ in range(2)]
    torch.manual_seed(0)
    out = torch.zeros(3)
    program = Program(Recording(lambda: out.copy_(2 * torch.randn(3))))
    for each in expected:
        program()
        assert out.equal(each)


@pytest.mark.parametrize("index", [4, -1, 2**40, -(2**63)])
@pytest.mark.parametrize(
    "pick",
    [
        lambda x, rows: x.index_select(0, rows),
        lambda x, rows: x.T.index_select(1, rows + 0),
        lambda x, rows: x.gather(0, rows[:, None]),
        lambda x, rows: x.index_add(0, rows, x[:2]),
    ],
)
def test_an_index_out_of_range_is_an_error(pick, index):
    x, rows = torch.randn(4, 9), torch.tensor([3, 0])
    program, (found,) = compiled(lambda x, rows: [pick(x, rows)], x, rows)
    rows[1] = index
    with pytest.raises((IndexError, RuntimeError), match="out of"):
        program()
    rows[1] = 2
    program()
    assert found.equal(pick(x, rows))


def test_views_are_said_to_overlap_whenever_they_share_an_element():
    rng, cells = random.Random(0), torch.arange(120)
    builder, apart = Builder(Recording(lambda: None), None), 0

    def some_view():
        view = cells[(start := rng.randrange(20)) : start + 96].view(rng.choice([8, 8, 12]), -1)
        for axis in (0, 1):
            first = rng.randrange(view.shape[axis])
            view = view.narrow(axis, first, rng.randint(1, view.shape[axis] - first))
        return view.T if rng.random() < 0.2 else view

    for one, other in ((some_view(), some_view()) for _ in range(2000)):
        if not builder.view(one).overlaps(builder.view(other)):
            assert not torch.isin(one.flatten(), other.flatten()).any()
            apart += one.min() < other.max() and other.min() < one.max()
    assert apart > 50


def test_empty_tensors():
    function = lambda x: [torch.cat([x[:0], x.new_zeros(0), x]), x[:0].sum()]  # noqa: E731
    program, found = compiled(function, x := torch.randn(3))
    program()
    torch.testing.assert_close(found, function(x))


@pytest.mark.parametrize(
    ("name", "mistake"),
    [("tanh_backward", lambda grad, y: grad * (1 - y)), ("sub", lambda a, b, alpha: a - b * 0)],
)
def test_the_check_of_a_build_finds_a_wrong_rule(monkeypatch, name, mistake):
    weights = torch.randn(50)

    def step():
        weights.sub_(with_gradients(torch.tanh)(weights)[1], alpha=1e-3)

    before = weights.clone()
    monkeypatch.setitem(rules.POINTWISE, name, mistake)
    with pytest.raises(UntraceableError, match=r"gave another result at .*test_operations\.py"):
        Program(Recording(step))
    assert weights.equal(before)


def test_the_check_takes_rounding_for_no_mistake():
    torch.manual_seed(0)
    x, tiny = torch.randn(50_000), 1e-7 * torch.randn(999)
    program, found = compiled(lambda x, y: [x.sum(), y.exp() - 1 - y], x - x.mean(), tiny)
    program()
    assert [each.abs().max() < 1e-2 for each in found] == [True, True]


@pytest.mark.parametrize(
    ("processor", "multiply_add"),
    [
        (("aarch64-unknown-linux-gnu", "neoverse-n1", "+neon"), r"fmla\s+v\d+\.4s"),
        (("x86_64-unknown-linux-gnu", "skylake-avx512", "+avx,+avx512f"), r"vfmadd.*%zmm"),
    ],
)
def test_code_is_generated_for_other_processors(processor, multiply_add):
    machine, layer, out = Machine(*processor), nn.Linear(40, 64), torch.zeros(32, 40)
    step = with_gradients(lambda x: layer(x).tanh().log_softmax(1))
    recordings = [Recording(lambda: out.copy_(step(out)[1])), Recording(Graph(0))]
    pieces = [p for each in recordings for p in fuse(rules.lower(each), machine.lanes) if p.kernel]
    module = machine.module({f"kernel{n}": each.kernel for n, each in enumerate(pieces)})
    assert re.search(multiply_add, machine.code_generator.emit_assembly(module))
