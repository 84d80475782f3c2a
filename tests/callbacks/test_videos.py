from pathlib import Path

import pytest
from running import assert_same_run, info, train
from video_files import actions_shown
from wandb_files import history, wandb_files
from watched_envs import own_env

import drillbook

FILMED = ["wandb.mode=offline", "wandb.video.every=128"]


def videos(folder, key):
    (path,) = wandb_files(folder)
    logged = [row for row in history(path) if f"{key}.path" in row]
    return {row["steps"]: path.parent / "files" / row[f"{key}.path"] for row in logged}


def test_evaluation_videos_reach_wandb_and_change_nothing():
    keys = [*own_env("Drawing"), "log.every=1000", "eval.kwargs.length=9"]
    run = train("filmed", *keys, *FILMED, "wandb.video.max_steps=7")
    lengths = {at: len(actions_shown(path)) for at, path in videos(run, "video/evaluation").items()}
    assert lengths == {128: 7, 256: 7}
    assert_same_run(run, train("plain", *keys))


def test_a_training_video_shows_the_steps_that_were_taken():
    keys = [*own_env("Drawing", length=50, diary="actions.txt"), "num_envs=1", "steps=128"]
    run = train("run", *keys, *FILMED, "wandb.video.episode=training", "launcher=subproc")
    shown = actions_shown(videos(run, "video/training")[128])
    assert len(shown) == 50
    assert shown[:28] == [int(action) for action in Path("actions.txt").read_text()[100:]]


def test_a_renderer_that_crashes_does_not_end_training(capfd, caplog):
    run = train("run", *own_env("Drawing", fault="crash"), *FILMED, "steps=192")
    assert "No video was made at step 128" in capfd.readouterr().err + caplog.text
    assert (info(run)["status"], info(run)["steps"]) == ("finished", 192)
    assert not list(run.rglob("*.mp4*"))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (own_env("Counting"), r"wandb\.video\.every: .*render_mode=rgb_array"),
        (["eval.on_training_env=true"], r"wandb\.video\.every: .*env of its own"),
        (["wandb.video.episode=training", "env.batched=true"], r"wandb\.video\.episode: "),
    ],
)
def test_what_cannot_be_filmed_is_refused(keys, message):
    with pytest.raises(drillbook.ConfigError, match=message):
        train("run", *FILMED, *keys)
