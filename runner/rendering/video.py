"""Films an env. Frames go straight to the encoder, so a long episode needs no memory."""

import contextlib
from collections.abc import Callable, Generator, Iterator
from pathlib import Path

import imageio_ffmpeg  # type: ignore[import-untyped]

from ...contracts import Envs, RunError
from ..storage.atomic import staged
from .frames import Frames

_DEFAULT_FPS = 30


@contextlib.contextmanager
def filming(envs: Envs, path: Path) -> Iterator[Callable[[], None]]:
    """Gives a function that adds the first env's present picture to an MP4 file."""
    with staged(path) as partial:
        with contextlib.closing(_encode(envs, partial)) as frames:
            yield lambda: next(frames)
        # The encoder does not tell when it fails at the very end, as on a full disk.
        try:
            imageio_ffmpeg.count_frames_and_secs(partial)
        except RuntimeError as error:
            raise RunError(f"ffmpeg could not finish {path}. Is the disk full?") from error


def _encode(envs: Envs, path: Path) -> Generator[None]:
    as_frame = Frames()
    frame, metadata = as_frame(envs.call("render")[0]), envs.call("metadata")[0]
    fps = metadata.get("render_fps") if isinstance(metadata, dict) else None
    encoder = imageio_ffmpeg.write_frames(
        path,
        size=(frame.shape[1], frame.shape[0]),
        fps=fps or _DEFAULT_FPS,
        codec="libx264",
        macro_block_size=1,
        ffmpeg_log_level="error",
        # Players want even sides.
        output_params=["-vf", "pad=ceil(iw/2)*2:ceil(ih/2)*2", "-f", "mp4"],
    )
    with contextlib.closing(encoder):
        next(encoder)
        while True:
            encoder.send(frame)
            yield
            frame = as_frame(envs.call("render")[0])
