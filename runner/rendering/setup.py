"""Gets an env ready to draw itself, on a display or without one."""

import contextlib
import importlib.util
import os
import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from ...common.imports import missing_extra
from ...contracts import ConfigError
from ...envs.config import EnvConfig
from ...envs.factory import probe_spaces

RenderMode = Literal["rgb_array", "human"]

_HEADLESS = {"MUJOCO_GL": "egl", "SDL_VIDEODRIVER": "dummy", "SDL_AUDIODRIVER": "dummy"}


def has_display() -> bool:
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))


@contextlib.contextmanager
def headless_if_needed() -> Iterator[None]:
    """For a while only: where EGL is missing, a training env could not even import MuJoCo."""
    added = set() if has_display() else _HEADLESS.keys() - os.environ.keys()
    os.environ.update({name: _HEADLESS[name] for name in added})
    try:
        yield
    finally:
        for name in added:
            os.environ.pop(name, None)


def rendering_env(env: EnvConfig, mode: RenderMode) -> EnvConfig:
    return replace(env, kwargs={**env.kwargs, "render_mode": mode})


def check_can_draw(mode: RenderMode, key: str) -> None:
    if mode == "human" and not has_display():
        raise ConfigError("there is no display, as DISPLAY is not set. Use --video FILE.", key)
    if not all(map(importlib.util.find_spec, ("imageio_ffmpeg", "pygame"))):
        raise missing_extra("video", key)


def check_env_draws(env: EnvConfig, mode: RenderMode, key: str) -> None:
    """`env` is known to work without a `render_mode`."""
    try:
        probe_spaces(rendering_env(env, mode))
    except ConfigError as error:
        raise ConfigError(
            f"{env.label} cannot be made with render_mode={mode}. Give it that argument and a "
            "render() method.",
            key,
        ) from error
