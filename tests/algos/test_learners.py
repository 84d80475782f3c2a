import numpy as np
import pytest
import torch
from stepping import batch_of, iterate, make_learner, open_envs

from drillbook.algos.backend.flat import flatten_parameters
from drillbook.algos.data.collector import Collector
from drillbook.algos.functional.natural_gradient import conjugate_gradient
from drillbook.algos.networks.config import NetworkConfig
from drillbook.algos.trpo.fisher_vector_product import fisher_product

SMALL = {"batch_size": 64, "minibatch_size": 32, "epochs": 2}


def test_ppo_loss_by_hand():
    with open_envs(entry_point="toys:Counting") as envs:
        ppo = make_learner(envs)
    # At an observation of 0 both actions are equally likely, and the value is 0.
    batch = {
        "observations": torch.zeros(4, 1),
        "actions": torch.tensor([0, 1, 0, 1]),
        "old_log_probs": (0.5 / torch.tensor([1.5, 1.5, 0.5, 1.1])).log(),
        "advantages": torch.tensor([1.0, -1.0, -2.0, 2.0]),
        "returns": torch.tensor([1.0, 2.0, 3.0, 4.0]),
    }
    settings = {"clip": 0.2, "value_coef": 0.5, "entropy_coef": 0.1}
    terms = ppo.loss(ppo.forward(batch), batch, {k: torch.tensor(v) for k, v in settings.items()})
    metrics = {name: each.mean() for name, each in terms.items()}
    policy_loss = -(1.2 - 1.5 - 1.6 + 2.2) / 4
    assert metrics["loss"].item() == pytest.approx(policy_loss + 0.5 * 7.5 - 0.1 * np.log(2))
    assert metrics["clip_fraction"] == 0.75


def test_the_ratio_starts_at_one_although_the_normaliser_has_moved():
    with open_envs(id="Pendulum-v1") as envs:
        learner = make_learner(envs, batch_size=64, minibatch_size=64, epochs=1)
        learner.policy.pi[-1].weight.data.mul_(100)
        metrics = iterate(learner, envs)
    assert learner.policy.input[0].mean.abs().sum() > 0.1
    assert metrics["kl"] == pytest.approx(0, abs=1e-7)


@pytest.mark.parametrize("name", ["ppo", "trpo"])
@pytest.mark.parametrize("truncates", [False, True])
def test_targets_bootstrap_from_the_final_observation_at_a_time_limit(name, truncates):
    with open_envs(
        entry_point="toys:Counting", kwargs={"length": 1, "truncates": truncates}
    ) as envs:
        learner = make_learner(envs, name, gamma=0.9, normalize_observations=False, **SMALL)
        returns = batch_of(learner, envs)["returns"]
    final_value = learner.policy.value(torch.ones(1, 1)).item()
    assert abs(final_value) > 0.01
    assert returns.tolist() == pytest.approx([1 + 0.9 * final_value * truncates] * 64)


def test_the_normaliser_freezes_and_schedules_fall():
    with open_envs(id="Pendulum-v1") as envs:
        schedules = {"schedule": "linear", "max_kl_schedule": "linear"}
        learner = make_learner(envs, "trpo", freeze_normalizer_after=100, **schedules, **SMALL)
        metrics = iterate(learner, envs, times=4, progress=0.75)
    assert learner.policy.input[0].moments.count == 128
    assert (metrics["lr"], metrics["max_kl"]) == pytest.approx((2.5e-4, 2.5e-3))


def test_conjugate_gradient_solves_a_system():
    matrix, target = torch.tensor([[4.0, 1], [1, 3]]), torch.tensor([1.0, 2])
    x, image = conjugate_gradient(matrix.mv, target, iterations=5)
    assert x.tolist() == pytest.approx([1 / 11, 7 / 11])
    assert image.tolist() == pytest.approx([1, 2])


@pytest.mark.parametrize(
    "env",
    [{"id": "Pendulum-v1"}, {"entry_point": "toys:BrightSide"}, {"library": "atari", "id": "Pong"}],
)
def test_the_fisher_product_is_the_hessian_of_the_kl_divergence(env):
    with open_envs(**env) as envs:
        learner = make_learner(envs, "trpo", network=NetworkConfig(shared=True), **SMALL)
        observations, policy = batch_of(learner, envs)["observations"][-16:], learner.policy
    policy.pi[-1].weight.data.mul_(50)
    layers = [*policy.acting_layers(), policy.head]
    parameters = [each for layer in layers for each in layer.parameters()]
    vector = torch.randn_like(flatten_parameters(parameters))

    distribution = policy.distribution(observations)
    kl = policy.head.kl(distribution.detach(), distribution).sum()
    slopes = torch.autograd.grad(kl, parameters, create_graph=True)
    along = torch.cat([each.flatten() for each in slopes]).dot(vector)
    expected = torch.cat([each.flatten() for each in torch.autograd.grad(along, parameters)])
    found = fisher_product(layers, observations, policy.head.kl)(vector)
    assert (found - expected).norm() < 1e-4 * expected.norm()


@pytest.mark.parametrize("shared", [False, True])
def test_a_trpo_iteration_fills_the_trust_region_and_stays_inside(shared):
    config = {"damping": 1e-3, "fisher_stride": 1, "lr": 0.05, "normalize_observations": False}
    with open_envs(id="Pendulum-v1") as envs:
        network = NetworkConfig(shared=shared)
        before, after = (
            make_learner(envs, "trpo", network=network, **config, **SMALL) for _ in "ab"
        )
        observations = batch_of(before, envs)["observations"]
        metrics = iterate(after, envs)
    old, new = (each.policy.distribution(observations) for each in (before, after))
    assert after.policy.head.kl(old, new).mean().item() == pytest.approx(metrics["kl"], rel=1e-3)
    assert 0.001 < metrics["kl"] <= 0.015
    assert metrics["improvement"] > 0


def test_trpo_restores_the_policy_when_no_step_size_passes(monkeypatch):
    monkeypatch.setattr("drillbook.algos.trpo.learner._KL_SLACK", 0.0)
    with open_envs(id="Pendulum-v1") as envs:
        learner = make_learner(envs, "trpo", line_search_steps=2, **SMALL)
        before = learner.policy.pi[0].weight.clone()
        assert iterate(learner, envs)["skipped"] == 1
    assert learner.policy.pi[0].weight.equal(before)


def test_trpo_skips_the_update_when_nothing_varies():
    with open_envs(entry_point="toys:Still") as envs:
        learner = make_learner(envs, "trpo", **SMALL)
        assert iterate(learner, envs, times=2)["skipped"] == 1
    assert all(each.isfinite().all() for each in learner.policy.parameters())


@pytest.mark.parametrize("name", ["ppo", "trpo"])
def test_it_learns_continuous_actions_within_their_bounds(name):
    with open_envs(range(8), entry_point="toys:Aim") as envs:
        sizes = {"batch_size": 256, "minibatch_size": 256, "epochs": 5}
        learner = make_learner(envs, name, lr=3e-3, network=NetworkConfig(log_std=-1.2), **sizes)
        iterate(learner, envs, times=40)
    assert (learner.policy.act(0) - [9, -0.1]) / [10, 0.4] == pytest.approx([0, 0], abs=0.08)


@pytest.mark.parametrize(("name", "shape"), [("ppo", (3, 36, 36)), ("trpo", (36, 36, 3))])
def test_it_learns_from_images(name, shape):
    with open_envs(range(8), entry_point="toys:BrightSide", kwargs={"shape": shape}) as envs:
        network = NetworkConfig(encoder="cnn_tiny")
        learner = make_learner(
            envs, name, batch_size=160, minibatch_size=160, epochs=4, lr=3e-3, network=network
        )
        iterate(learner, envs, times=16)
        assert Collector(envs, 1).collect(learner.policy, 20).rewards.mean() > 0.85
