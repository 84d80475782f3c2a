"""Reads MP4 files."""

import imageio_ffmpeg
import numpy as np


def read_video(path):
    """The frames, and how many of them make a second."""
    reader = imageio_ffmpeg.read_frames(path.absolute())
    header = next(reader)
    shape = (*reversed(header["size"]), 3)
    return np.array([np.frombuffer(each, np.uint8).reshape(shape) for each in reader]), header[
        "fps"
    ]


def actions_shown(path):
    """In a video of the env `Drawing`."""
    return [int(frame.mean() > 127) for frame in read_video(path)[0]]
