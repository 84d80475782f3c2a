"""A config.yaml that the release wrote still stands for the same experiment."""

import shutil
from pathlib import Path

import pytest

from drillbook.runner.cli import main

RUNS = Path(__file__).with_name("format_1") / "runs"
NAMES = sorted(path.parent.name for path in RUNS.glob("*/config.yaml"))
# What these keep of the release follows from the spaces in their checkpoints.
NEED_THEIR_SPACES = ("discrete_in_dict", "team", "underscore_key")


def difference(before, after, capsys):
    main(["diff", str(before), str(after)])
    return capsys.readouterr().out


@pytest.mark.parametrize("name", NAMES)
def test_a_run_differs_in_nothing_from_a_new_one_of_its_config(name, capsys):
    assert "No difference" in difference(RUNS / name, RUNS / name / "config.yaml", capsys)


@pytest.mark.parametrize("name", [each for each in NAMES if each not in NEED_THEIR_SPACES])
def test_a_config_means_the_same_away_from_its_run(name, capsys):
    copy = shutil.copy(RUNS / name / "config.yaml", "copy.yaml")
    assert "No difference" in difference(RUNS / name, copy, capsys)
