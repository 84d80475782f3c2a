import numpy as np
import pytest
import torch
from torch import nn

from drillbook.algos.networks.context import ForwardContext, run
from drillbook.algos.networks.images import (
    FirstConvolution,
    FlattenWithCentroids,
    ImageInput,
    MotionConvolution,
    SecondConvolution,
)
from drillbook.algos.networks.sparse_maps import joined_for
from drillbook.algos.trpo.fisher_vector_product import fisher_product


def scenes(shape, sprites):
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    images = np.tile(rng.integers(256, size=shape, dtype=np.uint8), (20, 1, 1, 1))
    for image in images:
        image[rng.integers(shape[0], size=sprites), rng.integers(shape[1], size=sprites)] ^= 255
    images[3, [0, 0, -1, -1], [0, -1, 0, -1]] ^= 255 * bool(sprites)  # The corners.
    return torch.from_numpy(images), ImageInput(shape, channels_first=False)


@pytest.mark.parametrize("shape", [(84, 84, 4), (48, 64, 3), (52, 48, 1)])
@pytest.mark.parametrize("sprites", [0, 3, 14])
@pytest.mark.parametrize("first", [FirstConvolution, MotionConvolution])
def test_both_convolutions_give_the_plain_results_and_gradients(shape, sprites, first):
    batch, scale = scenes(shape, sprites)
    layers = nn.Sequential(first(shape[2], 8), nn.ReLU(), SecondConvolution(8, 5))
    (both,) = joined_for(scale(batch), list(layers))
    sparse = both(scale(batch))
    assert run([scale, *layers, nn.Tanh()], batch, ForwardContext(batch)).equal(sparse.tanh())
    found, plain = (
        [each, *torch.autograd.grad(each.sin().mean(), [*layers.parameters()])]
        for each in (sparse, layers(scale(batch.float())))
    )
    torch.testing.assert_close(found, plain)


@pytest.mark.parametrize("kind", ["forward", "forward_pre", "full_backward", "full_backward_pre"])
def test_a_hook_on_the_second_convolution_is_called(kind):
    (batch, scale), calls = scenes((84, 84, 4), sprites=3), []
    layers = [scale, FirstConvolution(4, 8), nn.ReLU(), SecondConvolution(8, 5)]
    getattr(layers[-1], f"register_{kind}_hook")(lambda *_: calls.append(kind))
    run(layers, batch, ForwardContext(batch)).sum().backward()
    assert calls == [kind]


def test_images_in_another_order_of_memory_give_the_same_result():
    batch, scale = scenes((84, 84, 4), sprites=3)
    layer, turned = FirstConvolution(4, 8), batch.transpose(1, 2)
    assert layer(scale(turned)).equal(layer(scale(turned.contiguous())))


def test_sparse_images_give_the_plain_fisher_product():
    batch, scale = scenes((84, 84, 4), sprites=3)
    convolutions = [FirstConvolution(4, 8), nn.ReLU(), SecondConvolution(8, 5), nn.ReLU()]
    layers = nn.Sequential(scale, *convolutions, nn.Flatten(), nn.Linear(405, 3))
    vector = torch.randn(sum(each.numel() for each in layers.parameters()))
    sparse, plain = (
        fisher_product(list(layers), each, lambda old, new: (new - old).square().sum(1))(vector)
        for each in (batch, batch.float())
    )
    assert (sparse - plain).norm() < 1e-5 * plain.norm()


def test_a_motion_convolution_reads_differences_and_a_quarter_of_the_last_frame():
    torch.manual_seed(0)
    layer, frames = MotionConvolution(3, 5), torch.randn(2, 3, 16, 16)
    first, second, last = frames.unbind(1)
    read = torch.stack([second - first, last - second, last / 4], 1)
    expected = nn.functional.conv2d(read, layer.weight, layer.bias, stride=4)
    torch.testing.assert_close(layer(frames), expected)


def test_centroids_tell_where_each_channel_fires():
    maps = torch.zeros(1, 2, 3, 5)
    maps[0, 0, 0, 3], maps[0, 1, 2, 0] = 1, 2
    features = FlattenWithCentroids(3, 5)(maps)[0]
    assert features[-4:].tolist() == [-1, 0.5, 2, -2]
    assert features[:-4].equal(maps.permute(0, 2, 3, 1).flatten())
