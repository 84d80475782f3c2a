"""`drillbook runs` and `load_runs`."""

import json

import pytest

import drillbook
from drillbook.runner.cli import main


@pytest.fixture
def runs(write_run, sweep, capsys):
    write_run([1, 2], {"algo.hidden": [8, 8], "steps": 200}, evaluation=30)
    write_run([3], {"algo.hidden": [4], "algo.lr": 0.001, "steps": 900}, status="stopped")
    write_run([5, 6], {"algo.hidden": [4], "algo.name": "sac", "steps": 200}, evaluation=200)
    write_run([], {"algo.hidden": [4], "steps": 200}, status="running")  # And killed.

    def printed(*arguments, status=0):
        assert main(["runs", str(sweep), *arguments]) == status
        return capsys.readouterr()[bool(status)].replace(f"{sweep}/", "")

    return printed


def test_the_table(runs):
    assert [line.split("  ")[0] for line in runs().splitlines()] == ["run", "00", "01", "02", "03"]
    header, _, stopped, *_ = map(str.split, runs().splitlines())
    assert dict(zip(header, stopped, strict=True)) == {
        **{"run": "01", "status": "stopped", "algo": "ppo", "env": "Toy-v0", "seed": "1"},
        **{"algo.hidden": "[4]", "algo.lr": "0.001", "config.steps": "900"},
        **{"steps": "100", "score": "3", "scored_by": "training"},
    }


@pytest.mark.parametrize(
    ("arguments", "seeds"),
    [
        ("--sort score", [2, 0, 1, 3]),
        ("--sort score --reverse", [1, 0, 2, 3]),
        ("--sort algo.lr --sort episode/return", [1, 0, 2, 3]),
        ("--filter status=finished,failed", [0, 2, 3]),
        ("--filter algo!=sac --filter score>=3", [0, 1]),
        ("--filter env=toy --filter env!=Toy-v1", [0, 1, 2, 3]),
        ("--filter algo.lr=1e-3", [1]),
        ("--filter algo.hidden=[8,8]", [0]),
        ("--filter config.steps>200", [1]),
        ("--filter episode/return>9", []),
    ],
)
def test_filters_and_orders(runs, arguments, seeds):
    assert [each["seed"] for each in json.loads(runs("--json", *arguments.split()))] == seeds


def test_json(runs):
    assert json.loads(runs("--json", "--show", "episode/return"))[2] == {
        **{"run": "02", "status": "finished", "algo": "sac", "env": "Toy-v0", "seed": 2},
        **{"steps": 200, "time": 4, "score": 200, "scored_by": "evaluation", "episode/return": 6},
        "differences": {"algo.name": "sac", "algo.lr": 0.1, "algo.hidden": [4], "steps": 200},
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--sort algo.rl", "Did you mean algo.lr"),
        ("--filter finished", "no condition"),
        ("--filter score>high", "needs a number"),
    ],
)
def test_mistakes_are_named(runs, arguments, message):
    assert message in runs(*arguments.split(), status=2)


def test_what_was_varied_is_shown_before_what_follows_from_the_algorithm(runs, write_run):
    write_run([1], {"algo.name": "a2c"} | {f"algo.own{n}": n for n in range(9)})
    assert "algo.lr" in runs()
    assert "algo.own" not in runs()
    assert "also differ in 9 keys" in runs()
    assert "algo.own8" in runs("--all-keys")


def test_load_runs(runs, sweep):
    with (sweep / "01" / "metrics.jsonl").open("a") as metrics:
        metrics.write('{"steps": 2')
    with pytest.warns(UserWarning, match="skipped damaged line 3"):
        frame = drillbook.load_runs(str(sweep))
    assert set(frame.columns[:7]) == {
        *("run", "seed", "algo.name", "algo.lr", "algo.hidden", "config.steps", "steps")
    }
    assert list(frame["seed"]) == [0, 0, 0, 1, 1, 2, 2, 2, 3]
    assert list(frame["steps"][3:5]) == [50, 100]
    assert dict(frame.groupby("algo.hidden")["episode/return"].max()) == {"[8, 8]": 2, "[4]": 6}
    assert list(drillbook.load_runs(sweep / "00").columns[:3]) == ["run", "seed", "steps"]
