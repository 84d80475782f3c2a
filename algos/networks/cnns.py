"""The built-in CNNs, as descriptions that a config can read without importing torch."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CNN:
    convolutions: list[tuple[int, int, int]]  # Each one's filters, kernel and stride.
    dense: int
    reads_motion: bool = False
    layer_norm: bool = False  # Of the dense layer.
    centroids: bool = False

    @property
    def has_plain_layers(self) -> bool:
        return not (self.reads_motion or self.layer_norm)


CNNS = {
    "cnn_tiny": CNN([(8, 8, 4), (16, 4, 2)], 128),
    "cnn_small": CNN([(16, 8, 4), (32, 4, 2)], 256),
    "cnn_large": CNN([(32, 8, 4), (64, 4, 2), (64, 3, 1)], 512),
    "cnn_motion": CNN([(16, 8, 4), (32, 4, 2)], 256, reads_motion=True, layer_norm=True),
    "cnn_centroids": CNN([(16, 8, 4), (32, 4, 2)], 256, centroids=True),
    "cnn_grid": CNN([(16, 2, 1), (32, 2, 1), (64, 2, 1)], 64),
}
