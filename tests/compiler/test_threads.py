"""Kernels that are cut up among threads give the very numbers of one thread."""

import pytest
import torch
from torch import nn

from drillbook.algos.backend.compiler import program, threads
from drillbook.algos.backend.compiler.recorder import Recording


@pytest.fixture(autouse=True)
def threads_restored():
    before = torch.get_num_threads()
    yield
    torch.set_num_threads(before)


@pytest.mark.skipif(not threads.openmp_addresses(), reason="needs torch with OpenMP")
@pytest.mark.parametrize("inputs", [3, 48])
def test_a_gradient_is_the_same_on_any_number_of_threads(monkeypatch, inputs):
    monkeypatch.setenv("OMP_WAIT_POLICY", "PASSIVE")
    monkeypatch.setattr(threads, "_LEAST_TO_WAKE", 1000)
    cuts = []

    def noting(kernel):
        cuts.append(len(parts := threads.parts_of(kernel)))
        return parts

    monkeypatch.setattr(program, "parts_of", noting)
    network = nn.Sequential(nn.Linear(inputs, 80), nn.LayerNorm(80), nn.Tanh(), nn.Linear(80, 35))
    samples, parameters = torch.randn(900, inputs), list(network.parameters())
    found = [torch.zeros_like(each) for each in parameters]

    def gradients():
        return torch.autograd.grad(network(samples).square().mean(), parameters)

    def write():
        for place, gradient in zip(found, gradients(), strict=True):
            place.copy_(gradient)

    programs = []
    for count in (1, 3):
        torch.set_num_threads(count)
        programs.append(program.Program(Recording(write)))
    assert cuts.count(3) > 5
    samples.normal_()
    results = []
    for run, count in ((programs[0], 1), (programs[1], 3), (programs[1], 2)):
        torch.set_num_threads(count)
        for each in found:
            each.zero_()
        run()
        results.append([each.clone() for each in found])
    torch.testing.assert_close(results[0], list(gradients()))
    torch.testing.assert_close(results[1:], [results[0]] * 2, rtol=0, atol=0)
