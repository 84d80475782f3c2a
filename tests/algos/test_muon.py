import pytest
import torch
from stepping import iterate, learner_with, open_envs

from drillbook.algos.backend.flat import flatten, unflatten
from drillbook.algos.backend.optimizers import Muon, orthogonalized


@pytest.mark.parametrize("shape", [(12, 40), (40, 12)])
@pytest.mark.parametrize("scale", [1e-6, 1e3])
def test_singular_vectors_stay_and_the_values_come_near_one(shape, scale):
    torch.manual_seed(0)
    left, _, right = torch.linalg.svd(torch.randn(shape), full_matrices=False)
    values = torch.logspace(0, -2, 12)
    values[-1] = 0
    result = left.T @ orthogonalized(scale * left * values @ right) @ right.T
    torch.testing.assert_close(result, result.diag().diag(), atol=5e-3, rtol=0)
    assert 0.68 < result.diag()[:-1].min() < result.diag().max() < 1.21
    assert result[-1, -1].abs() < 1e-3


def test_the_row_of_a_dead_unit_counts_as_zeros():
    torch.manual_seed(0)
    matrix = torch.randn(8, 9)
    matrix[3] *= 1e-12
    assert orthogonalized(matrix).any(dim=1).tolist() == [row != 3 for row in range(8)]


def test_a_matrix_without_a_gradient_stays():
    assert not orthogonalized(torch.zeros(8, 9)).any()


def test_steps_equal_torch_s_own_muon_for_matrices_and_its_adam_for_the_rest():
    torch.manual_seed(0)
    shapes = ((8, 3, 2, 2), (8,), (20, 9), (2, 20), ())
    theirs = [torch.zeros(each) for each in ((8, 12), *shapes[1:])]
    matrices, others = [theirs[0], theirs[2]], [theirs[1], *theirs[3:]]
    # Torch's steps have a root mean square of 0.2 times the rate, and ours of 0.4.
    muon = torch.optim.Muon(matrices, 0.2, 0, momentum=0.9, adjust_lr_fn="match_rms_adamw")
    adam = torch.optim.Adam(others, 0.1)
    optimizer, weights = Muon(shapes), flatten(theirs)
    state = optimizer.initial_state(weights)
    for _ in range(4):
        for each in theirs:
            each.grad = torch.randn_like(each)
        optimizer.step(weights, flatten([each.grad for each in theirs]), state, torch.tensor(0.1))
        muon.step()
        adam.step()
    for ours, expected in zip(unflatten(weights, theirs), theirs, strict=True):
        tolerance = 0.03 if min(ours.shape, default=0) >= 8 and ours.ndim == 2 else 1e-5
        assert (ours - expected).norm() < tolerance * expected.norm()  # Torch rounds to bfloat16.


def test_ppo_steps_each_tower_s_matrices_at_its_own_rate():
    config = {"optimizer": "muon", "lr": 0.01, "value_lr": 0.1, "network": {"hidden": [16, 16]}}
    config |= {"batch_size": 64, "minibatch_size": None, "epochs": 1}
    with open_envs(entry_point="toys:Wander") as envs:
        before, after = (learner_with(envs, "ppo", **config) for _ in "ab")
        iterate(after, envs)
    for tower, lr in (("pi", 0.01), ("vf", 0.1)):
        old, new = (
            next(p for p in getattr(each.policy, tower).parameters() if p.shape == (16, 16))
            for each in (before, after)
        )
        assert 0.68 < torch.linalg.matrix_norm(new - old, 2) / (lr * 0.4 * 16**0.5) < 1.21
