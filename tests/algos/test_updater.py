import copy

import pytest
import torch
from torch import nn

from drillbook.algos.backend.compiler import Compiler
from drillbook.algos.backend.optimizers import Adam, RMSprop
from drillbook.algos.backend.updater import Updater
from drillbook.contracts import Alone


def regression(network, batch, settings):
    return {"loss": settings["scale"] * (network(batch["x"]) - batch["y"]).square().mean()}


def make_problem():
    torch.manual_seed(0)
    network = nn.Sequential(nn.Linear(3, 8), nn.Tanh(), nn.Linear(8, 1))
    return network, {"x": torch.randn(40, 3), "y": torch.randn(40, 1)}, torch.randint(40, (12, 10))


def test_a_mean_may_keep_an_axis_of_length_one():
    network, data, minibatches = make_problem()
    expected = (network(data["x"]) - data["y"])[minibatches[0]].square().mean().item()

    def loss(network, batch, settings):
        return {"loss": (network(batch["x"]) - batch["y"]).square().mean(0)}

    updater = Updater(network, network.parameters(), loss, Adam(), Alone(), Compiler(False), 100)
    assert updater.descend(data, minibatches[:1], 0.01, 1, {})["loss"] == pytest.approx(expected)


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("chunk_size", [100, 4])
def test_steps_equal_torch_s_own_clipping_and_adam(chunk_size, compiled):
    network, data, minibatches = make_problem()
    reference = copy.deepcopy(network)
    optimizer, losses = torch.optim.Adam(reference.parameters(), lr=0.01, eps=1e-3), []
    for rows in minibatches:
        optimizer.zero_grad()
        losses.append(3 * nn.functional.mse_loss(reference(data["x"][rows]), data["y"][rows]))
        losses[-1].backward()
        nn.utils.clip_grad_norm_(reference.parameters(), 2.0)
        optimizer.step()

    parts = (regression, Adam(eps=1e-3), Alone(), Compiler(compiled), chunk_size, 2.0)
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
