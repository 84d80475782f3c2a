import json
import os
import pty
import subprocess
from pathlib import Path

import gymnasium
import pytest
import torch
from jobs import WANDER
from running import DRILLBOOK, ROOT, TINY, assert_same_run, command, episodes, info, rows, train
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from wandb_files import history, records, wandb_files

import drillbook
from drillbook.runner.config import registry
from drillbook.runner.storage.run_folder import RunFolder


def test_the_run_directory(capsys, caplog):
    folder = train("run", *WANDER, "steps=200", "log.window=3", "log.tensorboard=true")
    assert "steps is rounded up from 200 to 256" in caplog.text
    expected = {"format": 2, "status": "finished", "steps": 256, "world_size": 1, "device": "cpu"}
    assert {key: info(folder)[key] for key in expected} == expected
    assert info(folder)["parameters"] == 2 * (3 * 64 + 65 * 64) + 65 * 3
    assert info(folder)["packages"]["torch"] == torch.__version__

    last = rows(folder)[-1]
    assert [(row["steps"], row["train/updates"]) for row in rows(folder)] == [
        (64 * n, 4 * n) for n in (1, 2, 3, 4)
    ]
    assert last["episode/return"] == pytest.approx(sum(r for r, _ in episodes(folder)[-3:]) / 3)
    assert last["sps"] == pytest.approx(256 / last["time"])
    assert drillbook.load_results(folder)["l"].tolist() == [
        length for _, length in episodes(folder)
    ]

    shares = {key.removeprefix("time/"): value for key, value in last.items() if "time/" in key}
    assert sum(shares.values()) == pytest.approx(1)
    assert min(shares.values()) >= 0
    printed = capsys.readouterr().out
    assert max(shares, key=shares.get) in printed.splitlines()[-1]
    assert "\r" not in printed

    events = EventAccumulator(str(folder / "tensorboard")).Reload()
    assert [each.value for each in events.Scalars("train/updates")] == [4, 8, 12, 16]


def test_config_yaml_repeats_the_run():
    first = train("first", "algo=trpo", "env=pendulum", "seed=4")
    again = drillbook.train(["--config", str(first / "config.yaml"), "hydra.run.dir=again"])
    assert_same_run(first, again.run_dir)


def test_the_commit_is_recorded_with_whether_the_tree_was_clean():
    Path(".gitignore").write_text("run*")
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    for arguments in (["init"], ["add", "."], [*identity, "commit", "-m", "Start"]):
        subprocess.run(["git", *arguments], check=True, capture_output=True)
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], text=True).strip()
    assert info(train("run1", "steps=64"))["git"] == {"commit": commit, "clean": True}
    Path("new.py").touch()
    assert info(train("run2", "steps=64"))["git"] == {"commit": commit, "clean": False}


@pytest.mark.parametrize(
    ("budget", "is_used"),
    [
        ("episodes=20", lambda row: row["episodes"] >= 20),
        ("iterations=6", lambda row: row["steps"] >= 6 * 64),
        ("seconds=0.3", lambda row: row["time"] >= 0.3),
    ],
)
def test_other_budgets(budget, is_used):
    *before, last = rows(train("run", *WANDER, "steps=null", budget))
    assert is_used(last)
    assert not any(map(is_used, before))


def test_rows_come_at_the_given_interval_and_at_the_end():
    assert [row["steps"] for row in rows(train("run", "log.every=150"))] == [192, 256]


def test_wandb_gets_the_config_and_every_row_but_no_secret(monkeypatch):
    monkeypatch.delenv("WANDB_MODE")
    monkeypatch.setenv("HOME", str(Path.cwd()))  # Not logged in.
    monkeypatch.delenv("WANDB_API_KEY", raising=False)
    monkeypatch.setenv("SECRET", "31337.5")
    config = ["env=gym", "env.entry_point=toys:Faulty", "env.kwargs.fault=${oc.env:SECRET}"]
    folder = train("run", *config, "wandb.mode=auto", "wandb.project=p", "wandb.tags=[a]")
    (path,) = wandb_files(folder)
    run = records(path, "run")[0]
    assert (run.project, list(run.tags)) == ("p", ["a"])
    stored = {each.key: json.loads(each.value_json) for each in run.config.update}
    assert (stored["algo"]["batch_size"], stored["env"]["kwargs"]) == (
        64,
        {"fault": "${oc.env:SECRET}"},
    )
    assert [row["steps"] for row in history(path)] == [64, 128, 192, 256]
    assert "steps" in {each.step_metric for each in records(path, "metric")}
    assert [p for p in folder.rglob("*") if p.is_file() and b"31337.5" in p.read_bytes()] == []
    monkeypatch.delenv("SECRET")
    assert drillbook.load_policy(folder).act([1.0, 5.0]) in (0, 1)


def test_three_jobs_in_one_process_make_three_wandb_runs():
    train("1", "wandb.mode=offline")
    broken = ["env=gym", "env.entry_point=toys:Faulty", "env.kwargs.fault=raise_everywhere"]
    with pytest.raises(ZeroDivisionError):
        train("2", "wandb.mode=offline", *broken)
    train("3", "wandb.mode=offline")
    paths = [path for name in "123" for path in wandb_files(name)]
    assert len({records(path, "run")[0].run_id for path in paths}) == 3
    assert [records(path, "exit")[0].exit_code for path in paths] == [0, 1, 0]


def test_a_terminal_gets_a_progress_bar_from_the_ranks():
    ours, theirs = pty.openpty()
    arguments = [DRILLBOOK, "train", *TINY, "launcher.num_cpu=2"]
    with subprocess.Popen(
        arguments, stdout=theirs, stderr=theirs, env={**os.environ, "COLUMNS": "120"}
    ):
        os.close(theirs)
        shown = b""
        while b"share of the time" not in shown:
            shown += os.read(ours, 4096)
    os.close(ours)
    bar = next(line for line in shown.decode().split("\r") if "100% |" in line)
    assert all(word in bar for word in ("return", "steps/s", "left"))


def test_an_algorithm_of_one_s_own_is_registered_and_resumes_in_a_fresh_process(monkeypatch):
    Path("mine.py").write_text((ROOT / "examples" / "vanilla_pg.py").read_text())
    monkeypatch.setitem(registry.REGISTERED, "mine", "")  # So that it is removed afterwards.
    drillbook.register_algo("mine", "mine:VanillaPG")
    folder = train("run", "algo=mine", "algo.critic_weight=0.1", "steps=128")
    assert RunFolder(folder).read_config()["algo"]["critic_weight"] == 0.1
    assert command("resume", folder, "steps=256", cwd="/").returncode == 0
    assert_same_run(folder, train("by-path", "algo.name=mine:VanillaPG", "algo.critic_weight=0.1"))


@pytest.mark.parametrize(
    ("algo", "env", "target"), [("ppo", "cartpole", 475), ("trpo", "pendulum", -250)]
)
def test_the_bare_command_learns(algo, env, target):
    result = drillbook.train(
        [f"algo={algo}", f"env={env}", "launcher.threads=1", "wandb.mode=disabled"]
    )
    policy = drillbook.load_policy(result.run_dir)
    plain, total = gymnasium.make(RunFolder(result.run_dir).read_config()["env"]["id"]), 0
    for seed in range(20):
        (observation, _), over = plain.reset(seed=seed), False
        while not over:
            observation, reward, *flags, _ = plain.step(policy.act(observation))
            total, over = total + reward, any(flags)
    assert total / 20 >= target
