"""Each head against torch's own distributions, and its samples against its probabilities."""

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete
from torch import distributions as d

from drillbook.algos.networks.config import ActionsConfig
from drillbook.algos.networks.heads import make_head

BOX = Box(np.float32([0, -4]), np.float32([1, 4]))


def beta(outputs, floor=1.0):
    alpha, beta = (torch.nn.functional.softplus(outputs) + floor).chunk(2, 1)
    return [(d.Beta(alpha, beta), lambda action: (action + 1) / 2, 2 * np.log(2))]


def same(action):
    return action.float()


# The space, the options, and from outputs to each part's distribution, value and log of a scale.
CASES = {
    "gaussian": (BOX, {}, lambda x: [(d.Normal(x, np.exp(-0.5)), same, 0)]),
    "state": (
        BOX,
        {"spread": "state"},
        lambda x: [(d.Normal(x[:, :2], (x[:, 2:] - 0.5).exp()), same, 0)],
    ),
    "sigmoid": (
        BOX,
        {"mean_sigmoid": 3},
        lambda x: [(d.Normal((1.5 * x).tanh(), np.exp(-0.5)), same, 0)],
    ),
    "beta": (BOX, {"distribution": "beta"}, beta),
    "low beta": (BOX, {"distribution": "beta", "beta_floor": 0.5}, lambda x: beta(x, 0.5)),
    "bernoulli": (
        BOX,
        {"distribution": "bernoulli"},
        lambda x: [(d.Bernoulli(logits=x), lambda a: (a + 1) / 2, 0)],
    ),
    "levels": (
        BOX,
        {"distribution": "levels", "levels": 5},
        lambda x: [(d.Categorical(logits=x.view(-1, 2, 5)), lambda a: 2 * (a + 1), 0)],
    ),
    "multi_binary": (MultiBinary(3), {}, lambda x: [(d.Bernoulli(logits=x), same, 0)]),
    "multi_discrete": (
        MultiDiscrete([2, 3]),
        {},
        lambda x: [
            (d.Categorical(logits=x[:, :2]), lambda a: a[:, 0], 0),
            (d.Categorical(logits=x[:, 2:]), lambda a: a[:, 1], 0),
        ],
    ),
    "dict": (
        Dict(a=Discrete(3), b=BOX),
        {},
        lambda x: [
            (d.Categorical(logits=x[:, :3]), lambda a: a[:, 0], 0),
            (d.Normal(x[:, 3:], np.exp(-0.5)), lambda a: a[:, 1:], 0),
        ],
    ),
}


def summed(values):
    return sum(each.reshape(len(each), -1).sum(1) for each in values).float()


@pytest.mark.parametrize(("space", "options", "reference"), CASES.values(), ids=CASES)
@torch.no_grad()
def test_a_head_is_its_distribution(space, options, reference):
    torch.manual_seed(0)
    head = make_head(space, -0.5, ActionsConfig(**options))
    outputs, others = (0.7 * torch.randn(1, head.size).expand(2000, -1) for _ in "ab")
    noise = head.draw_noise(np.random.default_rng(0), len(outputs))
    sampled = head.sampler()(outputs.numpy().copy(), noise)
    actions, parts, ours = torch.tensor(sampled), reference(outputs), head(outputs)

    scale = sum(each for _, _, each in parts)
    log_probs = summed([part.log_prob(value(actions)) for part, value, _ in parts]) - scale
    entropy = summed([part.entropy() for part, _, _ in parts]) + scale
    kl = summed(
        [d.kl_divergence(p[0], q[0]) for p, q in zip(parts, reference(others), strict=True)]
    )
    close = {"atol": 1e-3, "rtol": 1e-3}
    torch.testing.assert_close(head.log_prob(ours, actions), log_probs, **close)
    torch.testing.assert_close(head.entropy(ours), entropy, **close)
    torch.testing.assert_close(head.kl(ours, head(others)), kl, **close)
    # Only samples of this very distribution have these two as their means.
    assert -log_probs.mean() == pytest.approx(entropy[0].item(), abs=0.08)
    ratios = log_probs - head.log_prob(head(others), actions)
    assert ratios.mean() == pytest.approx(kl[0].item(), abs=0.08, rel=0.1)

    modes = head.sampler()(outputs[:1].numpy().copy(), 0 * noise[:1])
    np.testing.assert_allclose(modes, head.mode(outputs[:1]), atol=1e-5)


def test_only_a_learned_spread_is_trained():
    counts = [
        len([*make_head(BOX, 0, ActionsConfig(spread=each)).parameters()])
        for each in ("learned", "state", "constant")
    ]
    assert counts == [1, 0, 0]


def test_levels_and_extremes_lie_on_each_dimension_s_own_range():
    head = make_head(BOX, 0, ActionsConfig(distribution="levels"))
    assert head.to_env(head.mode(torch.tensor([[0.0, 1, 0, 0, 0, 1]]))).tolist() == [[0.5, 4]]
    head = make_head(BOX, 0, ActionsConfig(distribution="bernoulli"))
    drawn = head.sample(np.zeros((1, 2)), np.array([[1.0, -1]]))
    assert head.to_env(drawn).tolist() == [[1, -4]]
