import numpy as np
import pytest
import torch

from drillbook.algos.backend.sparse_loops import add_rows_, differing_blocks, take_rows


@pytest.mark.parametrize("shape", [(8, 12), (12, 8, 3), (8, 8, 4), (4, 16, 4, 3)])
def test_the_blocks_that_differ_are_found_with_their_differences(shape):
    rng = np.random.default_rng(0)
    background = rng.integers(256, size=shape, dtype=np.uint8)
    images = np.stack([background] * 30)
    images.flat[rng.integers(images.size, size=25)] ^= 129
    rows, columns = shape[0] // 4, shape[1] // 4
    blocks = (images - background.astype(float)).reshape(30 * rows, 4, columns, -1)
    blocks = blocks.swapaxes(1, 2).reshape(30 * rows * columns, -1)
    expected = np.flatnonzero(blocks.any(1))

    numbers, differences = differing_blocks(images, background, len(expected) + 1)
    assert numbers.tolist() == expected.tolist()
    assert differences.tolist() == blocks[expected].tolist()
    assert differing_blocks(images, background, len(expected) - 1) is None


def test_rows_are_added_and_taken_by_their_indices_and_those_outside_are_left_out():
    indices, rows = torch.tensor([2, -1, 0, 2, 3]), torch.arange(10.0).view(5, 2)
    whole = add_rows_(torch.ones(3, 2), indices, rows)
    assert whole.tolist() == [[5, 6], [1, 1], [7, 9]]
    assert take_rows(whole, indices, (5, 2)).tolist() == [[7, 9], [0, 0], [5, 6], [7, 9], [0, 0]]
