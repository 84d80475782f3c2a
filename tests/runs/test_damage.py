"""A damaged line or file costs that line or file alone."""

import errno
import os
from pathlib import Path

import numpy as np
import pytest
from jobs import WANDER
from running import assert_same_run, contents, episodes, info, rows, timeless_rows, train, weights
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

import drillbook
from drillbook.runner.storage.checkpoints import Checkpoints
from drillbook.runner.storage.run_folder import RunFolder

# What becomes of a file's third line, and how many rows that costs.
DAMAGE = {
    "blank": (lambda line: b"\n" + line, 0),
    "cut": (lambda line: line[:4] + b"\n", 1),
    "lost": (lambda line: b"", 1),
    "zeros": (lambda line: b"\0" * 50 + line, 0),
    "garbage": (lambda line: b"\xff\xfe[1]\n" + line, 0),
}


def damage(path, change):
    lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join([*lines[:2], change(lines[2]), *lines[3:]]))


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return train(tmp_path_factory.mktemp("sound"), *WANDER, "steps=384")


@pytest.mark.parametrize("kind", DAMAGE)
def test_a_damaged_line_costs_no_other(kind, sound, caplog):
    folder = train("run", *WANDER, "steps=320", "checkpoint.every=256")
    change, lost = DAMAGE[kind]
    for name in ("metrics.jsonl", "monitor.csv"):
        damage(folder / name, change)
    drillbook.resume(folder, ["steps=384"], checkpoint=256)
    whole = timeless_rows(sound)
    assert timeless_rows(folder) == whole[:2] + whole[2 + lost :]
    assert episodes(folder) == episodes(sound)[lost:]
    assert ("metrics.jsonl has damaged lines" in caplog.text) == (kind not in ("lost", "zeros"))


def test_logs_that_are_cut_before_the_checkpoint_get_no_spliced_row(sound):
    folder = train("run", *WANDER)
    count, text = len(episodes(folder)), (folder / "monitor.csv").read_bytes()
    (folder / "monitor.csv").write_bytes(text[: text.rindex(b",")])
    damage(folder / "metrics.jsonl", lambda line: line[:30])
    drillbook.resume(folder, ["steps=384"])
    assert episodes(folder) == episodes(sound)[: count - 1] + episodes(sound)[count:]
    assert [row["steps"] for row in rows(folder)] == [64, 128, 256, 320, 384]


def cut_between_keys(path):
    path.write_text(path.read_text().partition("\nlauncher:")[0] + "\n")


def link_to_itself(path):
    path.unlink()
    path.symlink_to(path.name)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("run.json", lambda path: os.truncate(path, 100)),
        ("run.json", link_to_itself),
        ("config.yaml", lambda path: os.truncate(path, 0)),
        ("config.yaml", lambda path: os.truncate(path, path.stat().st_size - 3)),
        ("config.yaml", cut_between_keys),
        ("config.yaml", Path.unlink),
    ],
)
def test_a_checkpoint_stands_in_for_a_damaged_file(name, change, sound, caplog):
    folder = train("run", *WANDER)
    before, config, trained = info(folder), RunFolder(folder).read_config(), weights(folder)
    change(folder / name)
    assert weights(folder).equal(trained)
    assert RunFolder(folder).read_info()["status"] == "finished"
    assert RunFolder(folder).read_config() == config
    assert_same_run(drillbook.resume(folder, ["steps=384"]).run_dir, sound)
    assert f"{name} is damaged" in caplog.text
    assert info(folder)["id"] == before["id"]


def test_a_resume_mends_a_finished_run():
    before = contents(folder := train("run"))
    for name in ("run.json", "config.yaml"):
        os.truncate(folder / name, 99)
    drillbook.resume(folder)
    assert (info(folder)["status"], info(folder)["last_row"]) == ("finished", rows(folder)[-1])
    assert (folder / "config.yaml").read_bytes() == before[folder / "config.yaml"]


def test_a_cut_config_without_a_checkpoint_is_not_filled_with_defaults():
    folder = train("run")
    RunFolder(folder).checkpoints.manifest_file(256).unlink()
    cut_between_keys(folder / "config.yaml")
    before = contents(folder)
    with pytest.raises(drillbook.ConfigError, match=r"config\.yaml is cut short"):
        drillbook.resume(folder)
    assert contents(folder) == before


def test_links_that_loop_are_no_obstacle():
    folder = train("run", "checkpoint.every=128")
    (folder / "latest").symlink_to(".")
    (folder / "loop").symlink_to("loop")
    link_to_itself(folder / "metrics.jsonl")
    drillbook.resume(folder, checkpoint=128)
    assert [row["steps"] for row in rows(folder)] == [192, 256]
    assert (folder / "superseded/1/latest").is_symlink()


class Flaky(type(Path())):
    """A folder in which the manifests of `failing` steps give a read error."""

    failing = ()

    def read_bytes(self):
        if any(self.name == f"step-{steps:012d}.json" for steps in self.failing):
            raise OSError(errno.EIO, "Input/output error")
        return super().read_bytes()


@pytest.mark.parametrize("failing", [1, 3], ids=["the best", "a recent one"])
def test_a_read_error_while_pruning_deletes_nothing(failing, monkeypatch):
    checkpoints = Checkpoints(Flaky("checkpoints"))
    for steps in range(1, 5):
        monkeypatch.setattr(Flaky, "failing", [failing] * (steps == 4))
        checkpoints.save(steps, {"weights": np.full(10_000, steps)}, best=1, keep=2)
    monkeypatch.setattr(Flaky, "failing", [])
    assert checkpoints.load(checkpoints.find(failing))["weights"][0] == failing
    checkpoints.save(5, {}, best=1, keep=2)
    assert checkpoints.steps() == [1, 4, 5]


def test_tensorboard_has_each_step_once_after_a_resume_from_the_start():
    folder = RunFolder(train("run", "log.tensorboard=true"))
    folder.checkpoints.manifest_file(256).unlink()
    drillbook.resume("run")
    events = EventAccumulator("run/tensorboard").Reload()
    assert [each.step for each in events.Tensors("train/updates")] == [64, 128, 192, 256]
