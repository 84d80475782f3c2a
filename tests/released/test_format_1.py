"""Folders that the release wrote open whole, and go on as they did under the release."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml
from running import episodes, info, rows

import drillbook
from drillbook.runner.cli import main

RELEASE = Path(__file__).with_name("format_1")
NAMES = sorted(path.stem for path in (RELEASE / "expected").glob("*.json"))
SWEEPS = ("sweep", "search")
# Processors round differently, and each update carries that on.
ROUNDING = {"rel": 2e-3, "abs": 2e-5}
# On a blank background a CNN's units lie at ReLU's kink, where rounding switches gradients.
CNN_ROUNDING = {"rel": 0.1, "abs": 2e-5}
# The release stored no statistics for this wrapper, so there is nothing to go on from.
UNSAVED = "normalize_observation"


def copy_of(name):
    return Path(shutil.copytree(RELEASE / "runs" / name, name))


def a_run_in(folder):
    return folder / "1" if folder.name in SWEEPS else folder


def expected_of(name):
    return json.loads((RELEASE / "expected" / f"{name}.json").read_text())


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def numbers(action):
    if isinstance(action, dict):
        return numbers([action[key] for key in sorted(action)])
    if isinstance(action, list):
        return [number for each in action for number in numbers(each)]
    return np.ravel(action).tolist()


def actions_of(run, observations):
    policy = drillbook.load_policy(run)
    return numbers([policy.act(each) for each in observations])


def test_every_folder_has_its_record():
    assert sorted(path.name for path in (RELEASE / "runs").iterdir()) == NAMES
    assert len(NAMES) == 15


@pytest.mark.parametrize("name", NAMES)
def test_the_policy_gives_the_release_s_actions(name):
    expected = expected_of(name)
    actions = actions_of(a_run_in(copy_of(name)), expected["observations"])
    assert actions == pytest.approx(numbers(expected["actions"]), abs=1e-5)


@pytest.mark.parametrize("name", NAMES)
def test_eval_gives_the_release_s_scores_and_changes_no_file(name, capsys):
    folder, expected = copy_of(name), expected_of(name)
    before = contents(folder)
    assert main(["eval", str(a_run_in(folder)), *expected["scoring"]]) == 0
    scores = json.loads(capsys.readouterr().out)
    assert contents(folder) == before
    keys = ["steps", "episodes", "mean_length", *([] if name == UNSAVED else ["mean_return"])]
    for key in keys:
        assert scores[key] == pytest.approx(expected["scores"][key], **ROUNDING), key


@pytest.mark.parametrize("name", NAMES)
def test_a_resume_goes_on_as_under_the_release(name, caplog, capfd):
    folder, expected = copy_of(name), expected_of(name)
    drillbook.resume(folder, expected["resume"])

    said = [caplog.text, *capfd.readouterr(), *map(Path.read_text, folder.glob("*/output.log"))]
    assert name == UNSAVED or "fresh episode" not in "".join(said)
    for job, release in expected["resumed"].items():
        run, stored = folder / job, RELEASE / "runs" / name / job
        assert info(run)["status"] == "finished"
        assert [row["steps"] for row in rows(run)] == [row["steps"] for row in release["rows"]]
        if stored.exists():
            assert rows(run)[: len(rows(stored))] == rows(stored)
            assert episodes(run)[: len(episodes(stored))] == episodes(stored)
        if name != UNSAVED:
            assert_near(run, release, expected["observations"])
    if name == "search":
        best = yaml.safe_load((folder / "best.yaml").read_text())
        assert best["algo"]["lr"] == yaml.safe_load(expected["best"])["algo"]["lr"]


def assert_near(run, release, observations):
    learning = ("episodes", "episode/return", "episode/length", "eval/return", "train/")
    rounding = CNN_ROUNDING if run.name in ("cnn", "stacked_frames") else ROUNDING
    for row, theirs in zip(rows(run), release["rows"], strict=True):
        keys = [key for key in theirs if key.startswith(learning)]
        assert {key: row.get(key) for key in keys} == pytest.approx(
            {key: theirs[key] for key in keys}, **rounding
        )
    played = [[float(row["r"]), int(row["l"])] for row in monitor_rows(release["monitor"])]
    assert numbers(episodes(run)) == pytest.approx(numbers(played), **ROUNDING)
    # A row longer or shorter than the header has None as a key or as a value.
    for row in monitor_rows((run / "monitor.csv").read_text()):
        assert None not in (*row, *row.values())
    assert actions_of(run, observations) == pytest.approx(numbers(release["actions"]), **ROUNDING)


def monitor_rows(text):
    return list(csv.DictReader(text.splitlines()[1:]))


def test_a_resumed_run_resumes_again():
    at_once = copy_of("underscore_key").rename("at_once")
    drillbook.resume(at_once, ["steps=384"])
    in_two = copy_of("underscore_key")
    drillbook.resume(in_two, ["steps=320"])
    drillbook.resume(in_two, ["steps=384"])
    observations = expected_of("underscore_key")["observations"]
    assert actions_of(in_two, observations) == actions_of(at_once, observations)


def test_report_reads_them_all():
    folders = [copy_of(name) for name in NAMES]
    assert main(["report", *map(str, folders), "--out", "report"]) == 0
    summary = Path("report/summary.json").read_text()
    for folder in folders:
        assert str(a_run_in(folder)) in summary
