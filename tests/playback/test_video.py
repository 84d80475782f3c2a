import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from running import command, train
from video_files import actions_shown, read_video
from watched_envs import own_env

from drillbook import RunError
from drillbook.runner.rendering.frames import Frames


@pytest.fixture(autouse=True)
def headless(monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "MUJOCO_GL"):
        monkeypatch.delenv(name, raising=False)


def test_a_video_has_a_frame_for_each_step(scores):
    run, video = train("run", *own_env("Drawing")), Path("it's new/-a:b %d.mp4")
    scores(run, "eval.deterministic=false", "--video", video, "--trace", "steps.jsonl")
    steps = map(json.loads, Path("steps.jsonl").read_text().splitlines())
    assert actions_shown(video) == [step["action"] for step in steps]
    assert read_video(video)[1] == 10
    assert list(video.parent.iterdir()) == [video]
    assert "MUJOCO_GL" not in os.environ


@pytest.mark.parametrize(
    ("name", "keys", "size"),
    [
        ("cartpole", [], (400, 600)),
        ("cartpole", ["env.batched=true"], (400, 600)),
        ("pong", [], (210, 160)),
    ],
)
def test_headless_video(request, scores, name, keys, size):
    arguments = [request.getfixturevalue(name), "--episodes=1", "eval.max_steps=6", *keys]
    assert scores(*arguments, "--video", "out.mp4") == scores(*arguments)
    frames, _ = read_video(Path("out.mp4"))
    assert frames.shape == (6, *size, 3)
    assert frames[-1].std() > 10


def test_headless_video_of_mujoco():
    run = train("run", "env=hopper", "steps=64", "env.kwargs.width=64", "env.kwargs.height=48")
    done = command("eval", run, "--episodes=1", "eval.max_steps=3", "--video=out.mp4")
    assert done.returncode == 0
    assert "Traceback" not in done.stderr
    frames, _ = read_video(Path("out.mp4"))
    assert frames.shape == (3, 48, 64, 3)
    assert frames[-1].std() > 10


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_render_needs_a_display(cartpole, refusal):
    assert "--render: there is no display" in refusal("eval", cartpole, "--render")


def test_envs_that_draw_nothing_are_named(refusal):
    run = train("run", *own_env("Drawing", fault="blank"))
    Path("out.mp4").write_text("an earlier video")
    assert "gave no picture" in refusal("eval", run, "--video=out.mp4", status=1)
    message = refusal("eval", run, "--video=out.mp4", *own_env("Counting"))
    assert "--video: watched_envs:Counting cannot be made with render_mode" in message
    assert Path("out.mp4").read_text() == "an earlier video"


def test_a_video_that_cannot_be_written_is_refused(cartpole, refusal):
    assert "ends in .mp4" in refusal("eval", cartpole, "--video=out.avi")
    Path("file").touch()
    assert "not a writable folder" in refusal("eval", cartpole, "--video=file/out.mp4")


def test_a_missing_extra_is_named(cartpole, refusal, monkeypatch):
    monkeypatch.setitem(sys.modules, "imageio_ffmpeg", None)  # How Python marks it as absent.
    assert "'.[video]'" in refusal("eval", cartpole, "--video=out.mp4")


def test_a_picture_in_floats_and_an_earlier_video(scores):
    run = train("run", "env=gym", "env.entry_point=playback_toys:Parts")
    Path("out.mp4").write_text("an earlier video")
    scores(run, "--video=out.mp4")
    assert abs(read_video(Path("out.mp4"))[0].mean() - 204) < 3
    assert Path("out.1.mp4").read_text() == "an earlier video"


@pytest.mark.parametrize(
    "picture",
    [
        np.full((5, 6, 3), 204.0),
        np.full((5, 6, 3), 204).tolist(),
        np.full((5, 6), 0.8),
        np.full((5, 6, 4), 204, np.uint8),
        torch.full((3, 5, 6), 0.8, requires_grad=True),
    ],
)
def test_pictures_of_any_usual_kind(picture):
    frame = Frames()(picture)
    assert (frame.shape, frame.dtype, set(frame.flat)) == ((5, 6, 3), np.uint8, {204})


@pytest.mark.parametrize(
    ("picture", "message"),
    [
        (np.full((5, 6), -1.0), "values from -1 to -1"),
        (np.full((5, 6), 4000), "values from 4000"),
        (np.full((5, 6), np.nan), "values from nan"),
        (np.zeros((6, 5)), "have one size"),
    ],
)
def test_pictures_that_would_be_garbled_are_refused(picture, message):
    as_frame = Frames()
    as_frame(np.zeros((5, 6)))
    with pytest.raises(RunError, match=message):
        as_frame(picture)
