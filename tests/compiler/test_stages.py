"""What happens to a loss that is no fixed function of tensors."""

import copy
import inspect

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional as F  # noqa: N812

from drillbook.algos.backend.compiler import Compiler
from drillbook.algos.backend.compiler.machine import host
from drillbook.algos.backend.optimizers import Adam
from drillbook.algos.backend.updater import Updater
from drillbook.contracts import Alone


def error_of(network, batch):
    return (network(batch["x"]) - batch["y"]).square().mean()


def learned(loss, compiled, between=lambda network, series: None, series=3, sizes=(10,)):
    torch.manual_seed(0)
    network = nn.Sequential(nn.Linear(3, 8), nn.Tanh(), nn.Linear(8, 1))
    network.scale, data = 1.0, {"x": torch.randn(40, 3), "y": torch.randn(40, 1)}
    parts = (lambda *given: {"loss": loss(*given[:2])}, Adam(eps=0.1), Alone(), Compiler(compiled))
    updater = Updater(network, network.parameters(), *parts, chunk_size=99)
    for number in range(series):
        between(network, number)
        updater.descend(data, torch.randint(40, (6, sizes[number % len(sizes)])), 0.01, 1.0, {})
    return updater.weights


def assert_like_eager(loss, **options):
    torch.testing.assert_close(learned(loss, True, **options), learned(loss, False, **options))


def branching(network, batch):
    return error_of(network, batch) * (1 if batch["y"].sum() > 0 else 5)


def through_python(network, batch):
    return error_of(network, batch) * max(batch["y"].flatten().tolist())


def through_numpy(network, batch):
    return error_of(network, batch) * float(np.abs(batch["y"].numpy()).max())


def masking(network, batch):
    return error_of(network, batch) + network(batch["x"])[batch["y"] > 0].sum()


@pytest.mark.parametrize("loss", [branching, through_python, through_numpy, masking])
def test_a_loss_that_reads_a_tensor_s_value_runs_eagerly_and_one_line_names_the_place(loss, caplog):
    assert_like_eager(loss)
    (line,) = caplog.messages
    assert "runs eagerly" in line
    assert f"test_stages.py:{inspect.getsourcelines(loss)[1] + 1}" in line


@pytest.mark.parametrize("convert", [float, torch.tensor, lambda x: torch.full((1,), x)[0]])
def test_a_python_value_that_changes_between_iterations_takes_effect(convert, caplog):
    def set_scale(network, series):
        network.scale = convert(1.0 if series < 4 else 30.0)

    assert_like_eager(lambda n, batch: n.scale * error_of(n, batch), between=set_scale, series=7)
    assert not caplog.messages


def test_one_that_never_rests_needs_no_new_code_and_gets_one_line(caplog):
    def set_scale(network, series):
        network.scale = 1.5 + series

    assert_like_eager(lambda n, batch: n.scale * error_of(n, batch), between=set_scale, series=2)
    kernels = len(host().addresses([]))
    assert_like_eager(lambda n, batch: n.scale * error_of(n, batch), between=set_scale, series=23)
    assert len(host().addresses([])) == kernels
    (line,) = caplog.messages
    assert "Python value that changes at" in line


def test_a_number_that_python_draws_is_never_built_in(caplog):
    drawn = []

    def noisy(network, batch):
        drawn.append(np.random.default_rng().random())
        return drawn[-1] * error_of(network, batch)

    learned(noisy, True)
    assert len(drawn) >= 3 * 6
    assert "keeps changing at" in caplog.text


def test_batches_of_ever_new_shapes_get_one_line(caplog):
    assert_like_eager(error_of, series=11, sizes=range(2, 13))
    (line,) = caplog.messages
    assert "batches of new shapes" in line


def test_a_mistake_in_the_loss_is_raised_as_it_is(caplog):
    def wrong(network, batch):
        return error_of(network, batch).detach()

    with pytest.raises(RuntimeError, match="does not require grad"):
        learned(wrong, True)
    assert not caplog.messages


@pytest.mark.parametrize(
    "term",
    [
        lambda out, y: F.mse_loss(out, y) + F.smooth_l1_loss(out, y) + F.huber_loss(out, y),
        lambda out, y: F.cross_entropy(torch.cat([out, -out], 1), (y[:, 0] > 0).long()),
        lambda out, y: (F.one_hot((y > 0).long(), 2)[..., 0] * out).mean(),
        lambda out, y: (out - out.mean()).div(out.std()).mul(y).max(0).values.sum(),
        lambda out, y: torch.cat([out, y], 1)[torch.arange(10), (y[:, 0] > 0).long()].sum(),
        lambda out, y: out.flatten().sort().values[:3].sum() + F.cosine_similarity(out, y, 0).sum(),
        lambda out, y: torch.distributions.Normal(out, 1).log_prob(y).mean(),
    ],
)
def test_common_losses_compile(term, caplog):
    assert_like_eager(lambda network, batch: term(network(batch["x"]), batch["y"]))
    assert not caplog.messages


def test_a_copy_of_a_compiler_shares_no_code():
    compiler = Compiler(True)
    compiler.kept["actor"] = lambda: None
    assert (copy.deepcopy(compiler).enabled, copy.deepcopy(compiler).kept) == (False, {})
