import pytest
import torch
from stepping import make_learner, open_envs
from torch import nn

from drillbook.algos.acktr.kfac import KFAC, Recording, block_shapes
from drillbook.algos.backend.flat import flatten
from drillbook.algos.data.collector import Collector


def factors_of(network, inputs, weights):
    recording = Recording(network)
    with recording.running(len(inputs)):
        outputs = network(inputs)
    return [each / len(inputs) for each in recording.factors((outputs * weights).sum())]


def test_a_linear_layer_s_factors_are_the_moments_of_its_inputs_and_gradients():
    torch.manual_seed(0)
    a, g = torch.randn(20, 3), torch.randn(20, 2)
    expected = [g.T @ g / 20, a.T @ a / 20, g.T @ g / 20, torch.ones(1, 1)]
    torch.testing.assert_close(factors_of(nn.Sequential(nn.Linear(3, 2)), a, g), expected)


def test_a_convolution_s_factors_are_those_of_its_patches():
    torch.manual_seed(0)
    images, slopes = torch.randn(5, 2, 5, 5), torch.randn(5, 3, 2, 2)
    patches = nn.functional.unfold(images, 3, stride=2).mT.reshape(-1, 18)
    g = slopes.flatten(2).mT.reshape(-1, 3)
    found = factors_of(nn.Sequential(nn.Conv2d(2, 3, 3, 2)), images, slopes)
    torch.testing.assert_close(found[:2], [g.T @ g * 4 / 5, patches.T @ patches / (5 * 4**2)])


@pytest.mark.parametrize("max_kl", [1e3, 1e-3])
def test_the_step_is_that_of_an_explicit_kronecker_solve(max_kl):
    torch.manual_seed(0)
    network = nn.Sequential(nn.Conv2d(1, 2, 2), nn.Tanh(), nn.Flatten(), nn.Linear(8, 3))
    factors = factors_of(network, torch.randn(30, 1, 3, 3), torch.randn(30, 3))
    gradients = [torch.randn(each.numel()) for each in network.parameters()]
    solved = [
        torch.linalg.solve(torch.kron(g, a) + 0.1 * torch.eye(len(gradient)), gradient)
        for g, a, gradient in zip(factors[::2], factors[1::2], gradients, strict=True)
    ]
    natural, gradient = flatten(solved), flatten(gradients)
    shrunk = min(1, (max_kl / (0.25**2 * natural.dot(gradient))) ** 0.5)
    assert (shrunk < 1) == (max_kl < 1)

    kfac, weights = KFAC(block_shapes(network), max_kl, 0.9, 0.1), torch.zeros_like(gradient)
    state = kfac.initial_state(weights)
    kfac.set_curvature(state, factors)
    for _ in range(2):
        kfac.step(weights, gradient, state, torch.tensor(0.25))
    expected = -0.025 * (1 + 1.9) * shrunk * natural
    torch.testing.assert_close(weights, expected, rtol=1e-3, atol=1e-6)


def test_acktr_stays_finite_and_says_so_when_nothing_varies():
    with open_envs(entry_point="toys:Still") as envs:
        learner, collector = make_learner(envs, "acktr", batch_size=16), Collector(envs, 0)
        assert [learner.iterate(collector, 0)["skipped"] for _ in range(2)] == [1, 1]
    assert learner.updater.weights.isfinite().all()
