import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Discrete, MultiBinary
from torch import distributions

from drillbook.algos.networks.actor_critic import ActorCritic
from drillbook.algos.networks.config import NetworkConfig
from drillbook.algos.networks.heads import Categorical, Gaussian
from drillbook.algos.networks.images import SparseImages
from drillbook.algos.ppo.config import PPOConfig
from drillbook.contracts import Alone, Spaces
from drillbook.runner.storage.space_states import space_from_state, space_to_state

FRAMES = Box(0, 255, (84, 84, 4), np.uint8)
OBSERVATIONS = [
    Box(-9, 9, (3,), np.float64),
    Box(-9, 9, (2, 3)),
    Box(-9, 9, ()),
    Discrete(4, start=2),
    MultiBinary(3),
    Box(0, 255, (40, 36, 3), np.uint8),
    Box(0, 255, (3, 40, 36), np.uint8),
    Box(0, 255, (40, 36), np.uint8),
]


def make_policy(observation, action, **network):
    torch.manual_seed(0)
    return ActorCritic(
        PPOConfig(name="ppo", network=NetworkConfig(**network)), Spaces(observation, action)
    )


def as_torch(head, distribution):
    if isinstance(head, Categorical):
        return distributions.Categorical(logits=distribution)
    return distributions.Independent(
        distributions.Normal(distribution[:, 0], distribution[:, 1].exp()), 1
    )


@pytest.mark.parametrize("head", [Categorical(Discrete(3)), Gaussian(Box(-1, 1, (3,)), -0.4)])
@torch.no_grad()
def test_heads_agree_with_torch_distributions(head):
    torch.manual_seed(0)
    old, new = head(torch.randn(5, 3)), head(torch.randn(5, 3))
    if isinstance(head, Gaussian):
        new[:, 1] += 0.3
    actions = as_torch(head, old).sample()
    torch.testing.assert_close(head.log_prob(new, actions), as_torch(head, new).log_prob(actions))
    torch.testing.assert_close(head.entropy(new), as_torch(head, new).entropy())
    expected = distributions.kl_divergence(as_torch(head, old), as_torch(head, new))
    torch.testing.assert_close(head.kl(old, new), expected)


def test_samples_follow_the_distribution():
    rng = np.random.default_rng(0)
    head = Categorical(Discrete(3))
    actions = head.sampler()(np.log([[0.1, 0.2, 0.7]]), head.draw_noise(rng, 20_000))
    assert np.bincount(actions) / 20_000 == pytest.approx([0.1, 0.2, 0.7], abs=0.01)
    head = Gaussian(Box(-1, 1, (1,)), float(np.log(0.5)))
    actions = head.sampler()(np.array([[2.0]]), head.draw_noise(rng, 20_000))
    assert (actions.mean(), actions.std()) == pytest.approx((2, 0.5), abs=0.01)


def test_actions_are_scaled_to_each_dimension_s_own_bounds():
    head = Gaussian(Box(np.float32([0, -4, -np.inf, 0]), np.float32([10, 2, np.inf, np.inf])), 0.0)
    actions = np.float32([[0.5, -1, 7, 3], [3, 0, -7, -3]])
    assert head.to_env(actions).tolist() == [[7.5, -4, 7, 3], [10, -1, -7, 0]]


@pytest.mark.parametrize("observation", OBSERVATIONS, ids=repr)
@pytest.mark.parametrize("action", [Discrete(5, start=1), Box(-2, 3, (2, 2))], ids=repr)
@pytest.mark.parametrize("activation", ["tanh", "relu"])
def test_acting_gives_what_the_module_gives(observation, action, activation):
    policy = make_policy(observation, action, activation=activation)
    observation.seed(0)
    batch = torch.as_tensor(np.array([observation.sample() for _ in range(8)]))
    with torch.no_grad():
        policy.pi[-1].weight.mul_(30)
        if hasattr(policy.input[0], "update"):
            policy.input[0].update(batch[:2], Alone())  # From so few that the clip bites.
        expected = policy(batch).numpy()
    actions = [policy.act(each) for each in batch.numpy()]
    assert all(action.contains(each) for each in actions)
    np.testing.assert_allclose(actions, expected, atol=1e-4)


@pytest.mark.parametrize(
    ("encoder", "shared", "count"),
    [
        ("cnn_tiny", False, 2 * (2056 + 2064 + 1297 * 128) + 129 * 7),
        ("cnn_small", True, 4112 + 8224 + 2593 * 256 + 257 * 7),
        ("cnn_large", True, 8224 + 32832 + 36928 + 3137 * 512 + 513 * 7),
    ],
)
def test_the_cnns_have_their_published_sizes(encoder, shared, count):
    policy = make_policy(FRAMES, Discrete(6), encoder=encoder, shared=shared)
    assert sum(each.numel() for each in policy.parameters()) == count


def test_unit_norm_initialisation():
    policy = make_policy(Box(-1, 1, (3,)), Discrete(2), init="unit_norm", hidden=[4])
    assert policy.pi[0].weight.norm(dim=1).tolist() == pytest.approx([1] * 4)
    assert policy.pi[-1].weight.norm(dim=1).tolist() == pytest.approx([0.01] * 2)


def test_a_batch_given_to_act_is_refused():
    with pytest.raises(ValueError, match=r"one observation of shape \(3,\)"):
        make_policy(Box(-1, 1, (3,)), Discrete(2)).act(np.zeros((2, 3)))


@pytest.mark.parametrize("space", OBSERVATIONS, ids=repr)
def test_spaces_are_stored_whole(space):
    assert space_from_state(space_to_state(space)) == space


@pytest.mark.parametrize("shape", [(84, 84, 4), (40, 36, 3), (36, 40)])
@pytest.mark.parametrize("sprites", [0, 3])
def test_sparse_images_give_the_plain_convolution_s_results_and_gradients(shape, sprites):
    rng = np.random.default_rng(0)
    images = np.tile(rng.integers(256, size=shape, dtype=np.uint8), (20, *[1] * len(shape)))
    for image in images:
        for _ in range(sprites):
            image[rng.integers(shape[0]), rng.integers(shape[1])] ^= 255
    images[3, [0, 0, -1, -1], [0, -1, 0, -1]] ^= 255 * bool(sprites)  # The corners.
    batch = torch.from_numpy(images)
    policy = make_policy(Box(0, 255, shape, np.uint8), Discrete(2))
    policy.input[0].update(torch.randint(256, (4, *shape), dtype=torch.uint8), Alone())
    assert isinstance(policy.input(batch), SparseImages)
    assert isinstance(policy.input(torch.randint_like(batch, 256)), torch.Tensor)

    first, results = policy.vf[0], []
    for given in (batch, batch.float()):
        output = first(policy.input(given))
        results.append([output, *torch.autograd.grad(output.sin().mean(), [*first.parameters()])])
    torch.testing.assert_close(*results)
