import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from drillbook.algos.data.reward_scaler import RewardScaler
from drillbook.algos.functional.returns import generalized_advantages
from drillbook.algos.networks.normalizers import Standardize, StandardizeImages
from drillbook.contracts import Alone


@pytest.mark.parametrize(("terminated", "target"), [(False, 10.0), (True, 1.0)])
def test_a_time_limit_bootstraps_and_a_terminal_state_does_not(terminated, target):
    reward, value, final, ended = (
        np.ones(1),
        np.full(1, 3.0),
        np.full(1, 10.0),
        np.array([terminated]),
    )
    advantage = generalized_advantages(reward, value, final, ended, ~ended, 0.9, 0.95)
    assert advantage + value == pytest.approx([target])


def test_advantages_by_hand():
    never = np.zeros(3, bool)
    values = np.array([1.0, 2, 3])
    advantages = generalized_advantages(np.ones(3), values, values + 1, never, never, 0.5, 0.5)
    assert advantages == pytest.approx([1 + 0.25 * 0.5, 0.5, 0])


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(1, 70), st.floats(0, 1), st.floats(0, 1), st.integers(0, 1000))
def test_advantages_equal_the_plain_recursion(length, gamma, gae_lambda, seed):
    rng = np.random.default_rng(seed)
    rewards, values, next_values = rng.normal(size=(3, length, 2))
    terminated, truncated = rng.random((2, length, 2)) < 0.1
    expected = np.zeros((length + 1, 2))
    for t in reversed(range(length)):
        error = rewards[t] + gamma * next_values[t] * ~terminated[t] - values[t]
        expected[t] = error + gamma * gae_lambda * expected[t + 1] * ~(terminated | truncated)[t]
    found = generalized_advantages(
        rewards, values, next_values, terminated, truncated, gamma, gae_lambda
    )
    np.testing.assert_allclose(found, expected[:-1], atol=1e-9)


def test_rewards_are_scaled_by_the_spread_of_returns_that_carry_over_between_rollouts():
    scale, valid = RewardScaler(1, gamma=0.5), np.ones((2, 1), bool)
    scale(np.array([[4.0], [4.0]]), np.array([[False], [False]]), valid, Alone())
    scaled = scale(np.array([[4.0], [2.0]]), np.array([[True], [False]]), valid, Alone())
    assert scale.running == pytest.approx([2])
    assert scaled[:, 0] == pytest.approx(np.array([4, 2]) / np.std([4, 6, 7, 2]), rel=0.01)


def test_observations_are_standardised_over_all_that_was_seen_with_a_floor_on_the_spread():
    samples = torch.randn(4000, 3, generator=torch.Generator().manual_seed(0))
    samples = samples * torch.tensor([5, 1, 0]) + torch.tensor([-3, 0, 0.5])
    layer = Standardize((3,))
    for part in samples.split(1500):
        layer.update(part, Alone())
    assert layer(samples).mean(0).tolist() == pytest.approx([0, 0, 0], abs=1e-3)
    assert layer(samples).std(0).tolist() == pytest.approx([1, 1, 0], abs=1e-3)
    assert layer.scale[2] == pytest.approx(10)


def test_images_lose_their_background_and_share_one_scale():
    images = torch.tensor([[200, 0], [200, 20]], dtype=torch.uint8).repeat(50_000, 1)
    layer = StandardizeImages((2,))
    assert layer(images[:1])[0].tolist() == pytest.approx([200 / 255, 0])
    layer.update(images, Alone())
    # The pixels' variances are 0 and 100.
    assert layer(images[1:2])[0].tolist() == pytest.approx([0, 10 / (4 * 50**0.5)], abs=1e-3)
