"""Turns what an env's `render()` gives into frames of one size, in bytes of red, green and blue."""

from typing import Any

import numpy as np

from ...contracts import Array, RunError

# Shading and blending overshoot a little.
_SLACK = 0.25


class Frames:
    def __init__(self) -> None:
        self._shape: tuple[int, ...] | None = None
        # Floats run to 1 until a frame shows that they run to 255.
        self._white = 1.0

    def __call__(self, picture: Any) -> Array:
        frame = self._as_bytes(_in_colour(picture))
        self._shape = self._shape or frame.shape
        if frame.shape != self._shape:
            raise RunError(
                f"the env's render() gave a picture of {frame.shape} after one of {self._shape}. "
                "A video's frames have one size."
            )
        return frame

    def _as_bytes(self, frame: Array) -> Array:
        if frame.dtype == np.uint8:
            return np.ascontiguousarray(frame)
        low, high = float(frame.min()), float(frame.max())
        if frame.dtype.kind in "iu" or high > 1 + _SLACK:
            self._white = 255.0
        if not -_SLACK <= low / self._white <= high / self._white <= 1 + _SLACK:
            raise RunError(
                f"the env's render() gave values from {low:g} to {high:g}. A picture's run from "
                "0 to 255, or from 0 to 1 as floats."
            )
        scaled = np.rint(frame * np.float32(255 / self._white)).clip(0, 255)
        return np.ascontiguousarray(scaled, np.uint8)


def _in_colour(picture: Any) -> Array:
    frame = np.asarray(picture.numpy(force=True) if hasattr(picture, "detach") else picture)
    if frame.ndim == 2:
        frame = frame[..., None]
    if frame.ndim == 3 and frame.shape[2] not in (1, 3, 4):
        frame = frame.transpose(1, 2, 0)  # Channels first, as torch has them.
    if (
        frame.shape[2:] not in ((1,), (3,), (4,))
        or frame.dtype.kind not in "biuf"
        or not frame.size
    ):
        raise RunError(
            "the env's render() gave no picture. With render_mode=rgb_array it should return "
            "an array of height × width × 3."
        )
    return frame.repeat(3, 2) if frame.shape[2] == 1 else frame[..., :3]
