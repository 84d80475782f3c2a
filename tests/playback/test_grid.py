"""`eval -m`."""

import csv
import json
from pathlib import Path

import pytest
from running import train

from drillbook.runner.cli import main

SCALES = ["env=gym", "env.entry_point=limit_toys:Scales", "steps=64", "log.info=[broken]"]


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    """Two runs whose own evaluations have nothing in common."""
    folder = tmp_path_factory.mktemp("sweep")
    train(f"'{folder}/seed=1'", *SCALES, "seed=1", "eval.episodes=4")
    train(f"'{folder}/seed=2'", *SCALES, "seed=2", "num_envs=2", "env.kwargs.offset=1")
    return folder


def test_every_cell_has_the_same_episodes(sweep, scores):
    axes = ["env.kwargs.mass=1,8", "env.kwargs.offset=0,0.5,2"]
    grid = scores("-m", sweep / "seed=1", sweep / "seed=2", *axes, "--out=out", "--jobs=2")
    assert grid["axes"] == {"env.kwargs.mass": [1, 8], "env.kwargs.offset": [0, 0.5, 2]}
    assert json.loads(Path("out/scores.json").read_text()) == grid
    first, *others = grid["results"]
    assert len(others) == 11
    for each in others:
        mass, offset = each["condition"].values()
        expected = [mass * episode["return"] + offset for episode in first["per_episode"]]
        assert [episode["return"] for episode in each["per_episode"]] == pytest.approx(expected)

    rows = list(csv.DictReader(Path("out/table.csv").read_text().splitlines()))
    assert [float(row["info/broken/max"]) for row in rows] == [0, 0, 0, 1, 1, 1] * 2
    # Wilson's for none of four: z² / (4 + z²).
    assert float(rows[0]["info/broken/max_high"]) == pytest.approx(3.8415 / 7.8415, abs=1e-4)
    half = 3.1824 * first["std_return"] / 3**0.5  # Student's t with three degrees of freedom.
    assert first["mean_return_high"] == pytest.approx(first["mean_return"] + half, 1e-4)
    assert Path("out/heat_map_mean-return.png").read_bytes().startswith(b"\x89PNG")


def test_one_run_keeps_the_episodes_of_its_own_evaluation(sweep, scores):
    grid = scores("-m", sweep / "seed=1", "env.kwargs.mass=1,2")
    assert grid["results"][0]["per_episode"] == scores(sweep / "seed=1")["per_episode"]


def test_a_failing_condition_and_unlike_envs_are_told(sweep, capfd):
    assert main(["eval", "-m", str(sweep), "env.kwargs.mass=0,8", "--out=out"]) == 1
    shown = capfd.readouterr().out
    assert shown.count("100% [51%, 100%]") == 2
    assert "failed with env.kwargs.mass=0" in shown
    assert "ZeroDivisionError" in shown
    assert "The runs differ in env.kwargs.offset" in shown


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-m", "env.kwargs.mas=1,2"], "takes no argument mas"),
        (["-m", "algo.lr=1,2"], "no effect"),
        (["-m", "nowhere"], "nowhere is not a run's folder"),
        (["-m", "--best"], "no best checkpoint"),
        (["-m", "env.kwargs.mass=range(200)", "env.kwargs.offset=range(200)"], "at most 10,000"),
        (["-m", "--video=a.mp4"], "Drop -m"),
        (["--out=out"], "needs -m"),
    ],
)
def test_bad_input_writes_nothing(sweep, refusal, arguments, message):
    assert message in refusal("eval", sweep / "seed=1", *arguments)
    assert not list(Path().iterdir())
