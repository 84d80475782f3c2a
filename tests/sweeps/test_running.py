"""Sweeps on real processes."""

import json
import sys
from pathlib import Path
from subprocess import PIPE, STDOUT, run

import pytest
from omegaconf import OmegaConf
from running import DRILLBOOK, TINY, command, info

import drillbook
from drillbook.contracts import ConfigError

MPIEXEC = Path(sys.executable).with_name("mpiexec")


def runs(sweep):
    return sorted(each.parent for each in Path(sweep).rglob("run.json"))


def events(output):
    """Such as ("0", "starts"), in the order in which they were told."""
    lines = [line.split() for line in output.splitlines() if line.startswith("Job ")]
    return [(words[1], words[-1].rstrip(".")) for words in lines if words[-1].endswith(".")]


def test_jobs_of_one_and_two_ranks_share_two_cores(capsys):
    sweep = drillbook.train(["-m", *TINY, "launcher.num_cpu=1,2,1", "sweep.cores=2"]).run_dir

    ends = [(info(each)["status"], info(each)["world_size"]) for each in runs(sweep)]
    assert ends == [("finished", 1), ("finished", 2), ("finished", 1)]
    told = events(capsys.readouterr().out)
    assert told[:2] == [("0", "starts"), ("2", "starts")]
    assert told[4:] == [("1", "starts"), ("1", "finished")]


def test_three_seeds_of_two_ranks_make_three_runs_in_one_group():
    arguments = ["-m", *TINY, "seed=1,2,3", "launcher.num_cpu=2", "sweep.cores=1"]
    result = command("train", *arguments, "hydra.sweep.dir=sweep")

    assert result.returncode == 0, result.stderr
    configs = [OmegaConf.load(each / "config.yaml") for each in runs("sweep")]
    assert [(each.seed, each.wandb.group) for each in configs] == [(n, "sweep") for n in (1, 2, 3)]
    # Each is larger than the budget, and so runs alone.
    assert [word for _, word in events(result.stdout)] == ["starts", "finished"] * 3


def test_jobs_1_and_3_fail_and_job_2_finishes(moody):
    arguments = ["-m", *TINY, *moody, "env.kwargs.fault=pole,null,cart", "sweep.cores=1"]
    result = run(
        [DRILLBOOK, "train", *arguments, "hydra.sweep.dir=sweep"],
        stdout=PIPE,
        stderr=STDOUT,
        text=True,
    )

    assert result.returncode == 1
    marks = ["RuntimeError: the pole broke", "fault=null) starts", "RuntimeError: the cart broke"]
    assert sorted(marks, key=result.stdout.index) == marks
    assert result.stdout.count("Traceback") == 2
    table = [line.split()[:2] for line in result.stdout.splitlines() if line[:1].isdigit()]
    assert table == [["0", "failed"], ["1", "finished"], ["2", "failed"]]
    assert [info(each)["status"] for each in runs("sweep")] == ["failed", "finished", "failed"]


def test_a_world_runs_the_jobs_in_turn_and_a_new_sweep_needs_overwrite(monkeypatch):
    monkeypatch.setenv("PROJECT", "hush-hush")
    arguments = ["-m", *TINY, "algo=trpo", "wandb.project=${oc.env:PROJECT}", "hydra.sweep.dir=s"]
    world = [MPIEXEC, "-n", "2", DRILLBOOK, "train"]
    result = run([*world, *arguments, "algo.max_kl=0.01,0.02"], capture_output=True, timeout=300)

    assert result.returncode == 0, result.stderr
    first, second = map(info, runs("s"))
    assert first["ranks"] == second["ranks"] and len(first["ranks"]) == 2
    groups = [OmegaConf.load(each / "config.yaml").wandb.group for each in runs("s")]
    assert groups == ["s algo.max_kl=0.01", "s algo.max_kl=0.02"]
    assert "hush-hush" not in Path("s/sweep.json").read_text()

    drillbook.resume("s")
    assert list(map(info, runs("s"))) == [first, second]
    with pytest.raises(ConfigError, match="already at 256"):
        drillbook.resume("s", ["steps=64"])
    with pytest.raises(ConfigError, match="seed: it cannot change"):
        drillbook.resume("s", ["seed=5"])
    with pytest.raises(ConfigError, match="already holds a sweep"):
        drillbook.train(arguments)
    with pytest.raises(ConfigError, match="holds a sweep"):
        drillbook.train([*TINY, "hydra.run.dir=s"])

    drillbook.train([*arguments, "overwrite=true", "wandb.group=mine"])
    (only,) = runs("s")
    assert OmegaConf.load(only / "config.yaml").wandb.group == "mine"

    stored = json.loads(Path("s/sweep.json").read_text())
    Path("s/sweep.json").write_text(json.dumps(stored | {"format": 3}))
    with pytest.raises(ConfigError, match=r"format 3.*upgrade drillbook"):
        drillbook.resume("s")


def test_a_job_that_went_past_its_budget_lets_the_sweep_resume():
    sweep = drillbook.train(["-m", *TINY, "algo=reinforce"]).run_dir
    assert info(*runs(sweep))["steps"] > 256
    assert drillbook.resume(sweep).exit_status == 0
    with pytest.raises(ConfigError, match="job 0 is already at"):
        drillbook.resume(sweep, ["steps=128"])
