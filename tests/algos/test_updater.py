import copy
import functools

import pytest
import torch
from stepping import make_learner, open_envs
from torch import nn

from drillbook.algos.collector import Collector
from drillbook.algos.updates.compiler import Compiler, find_cpp_compiler
from drillbook.algos.updates.fingerprint import fingerprint
from drillbook.algos.updates.optimizers import Adam, RMSprop
from drillbook.algos.updates.updater import Updater
from drillbook.runner.launch.ranks import Solo

needs_compiler = pytest.mark.skipif(not find_cpp_compiler(), reason="needs a C++ compiler")


def regression(network, batch, settings, power=2):
    return {"loss": settings["scale"] * (network(batch["x"]) - batch["y"]).pow(power).mean()}


def make_problem():
    torch.manual_seed(0)
    network = nn.Sequential(nn.Linear(3, 8), nn.Tanh(), nn.Linear(8, 1))
    return network, {"x": torch.randn(40, 3), "y": torch.randn(40, 1)}, torch.randint(40, (12, 10))


@pytest.mark.parametrize("chunk_size", [100, 4])
def test_steps_equal_torch_s_own_clipping_and_adam(chunk_size):
    network, data, minibatches = make_problem()
    reference = copy.deepcopy(network)
    optimizer, losses = torch.optim.Adam(reference.parameters(), lr=0.01, eps=1e-3), []
    for rows in minibatches:
        optimizer.zero_grad()
        losses.append(3 * nn.functional.mse_loss(reference(data["x"][rows]), data["y"][rows]))
        losses[-1].backward()
        nn.utils.clip_grad_norm_(reference.parameters(), 2.0)
        optimizer.step()

    parts = (regression, Adam(eps=1e-3), Solo(), Compiler(False), chunk_size, 2.0)
    updater = Updater(network, network.parameters(), *parts)
    metrics = updater.descend(data, minibatches, 0.01, 1.0, {"scale": 3})
    torch.testing.assert_close(network.state_dict(), reference.state_dict())
    assert metrics["loss"] == pytest.approx(torch.stack(losses).mean().item())
    assert updater.steps == 12


@pytest.mark.parametrize("optimizer", [Adam(beta1=0.5, beta2=0.5), RMSprop(decay=0.5)])
def test_the_averages_of_a_dead_unit_never_become_subnormal(optimizer):
    weights = torch.zeros(2)
    state = optimizer.initial_state(weights)
    for gradient in [1.0, *[0.0] * 140]:  # Halving makes a 1 subnormal in 127 steps.
        optimizer.step(weights, torch.tensor([gradient, -gradient]), state, torch.tensor(0.1))
    held = torch.cat(state).abs()
    assert held[held > 0].min() >= torch.finfo().tiny


def trained_weights(iterations=3, **options):
    with open_envs(id="Pendulum-v1") as envs:
        learner = make_learner(envs, batch_size=64, minibatch_size=32, schedule="linear", **options)
        collector = Collector(envs, 0)
        for iteration in range(iterations):
            learner.iterate(collector, iteration / iterations)
    assert learner.context.compiler.enabled == options.get("compiled", False)
    return learner.updater.weights.cpu()


@needs_compiler
def test_the_compiled_update_equals_the_plain_one_and_is_compiled_once(monkeypatch, tmp_path):
    monkeypatch.setenv("DRILLBOOK_CACHE", str(tmp_path))
    fast = trained_weights(compiled=True)
    torch.testing.assert_close(fast, trained_weights(), atol=1e-4, rtol=0)
    assert (fast - trained_weights(iterations=0)).abs().max() > 1e-3

    (package,) = tmp_path.glob("*.pt2")
    written = package.stat().st_mtime_ns
    assert trained_weights(compiled=True).equal(fast)
    other = {"lr": 0.002, "clip": 0.05, "entropy_coef": 0.1}
    torch.testing.assert_close(
        trained_weights(compiled=True, **other), trained_weights(**other), atol=1e-4, rtol=0
    )
    assert [each.stat().st_mtime_ns for each in tmp_path.glob("*.pt2")] == [written]


def test_a_loss_that_cannot_be_traced_runs_eagerly_and_says_so(monkeypatch, tmp_path, caplog):
    def branching(network, batch, settings):
        return regression(network, batch, settings, power=2 if batch["y"].sum() > 0 else 4)

    monkeypatch.setenv("DRILLBOOK_CACHE", str(tmp_path))
    network, data, minibatches = make_problem()
    updater = Updater(network, network.parameters(), branching, Adam(), Solo(), Compiler(True), 99)
    before = updater.weights.clone()
    updater.descend(data, minibatches, 0.01, 1.0, {"scale": 1})
    assert "runs eagerly" in caplog.text
    assert not updater.weights.equal(before)


def test_whatever_changes_the_code_changes_its_name_in_the_cache():
    network = nn.Sequential(nn.Linear(3, 8), nn.Hardtanh(-5, 5))
    names = [
        fingerprint(network, regression, Adam()),
        fingerprint(network, regression, Adam(eps=1)),
        fingerprint(network, functools.partial(regression, power=4), Adam()),
        fingerprint(nn.Sequential(nn.Linear(3, 9), nn.Hardtanh(-5, 5)), regression, Adam()),
        fingerprint(nn.Sequential(nn.Linear(3, 8), nn.Hardtanh(-4, 4)), regression, Adam()),
    ]
    for temperature in (1.0, 1.00001):
        network[0].temperatures = [torch.tensor(temperature)]
        names.append(fingerprint(network, regression, Adam()))
    del network[0].temperatures
    assert len(set(names)) == len(names)
    assert fingerprint(copy.deepcopy(network), regression, Adam()) == names[0]
