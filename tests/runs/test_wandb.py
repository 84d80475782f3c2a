"""The real client against a server on loopback. Most tests write the rows themselves."""

import json
import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from running import train, wait_until
from wandb_files import history, records, wandb_files
from wandb_server import WandbServer

import drillbook
from drillbook.runner.config.wandb_schema import WandbConfig
from drillbook.runner.training.loggers.wandb import Wandb


@pytest.fixture
def server(monkeypatch):
    for name in ("WANDB_MODE", "WANDB_API_KEY", "NETRC"):
        monkeypatch.delenv(name, raising=False)
    with WandbServer() as server:
        monkeypatch.setenv("WANDB_BASE_URL", server.url)
        monkeypatch.setenv("HOME", str(Path.cwd()))
        login = f"machine 127.0.0.1:{server.server_port} login user password {'a' * 40}"
        Path(".netrc").write_text(login)
        yield server


def start(steps, has_finished=True, **config):
    """A part of a run, whose file has the rows up to this step, with times of their own."""
    Path("run").mkdir(exist_ok=True)
    rows = ({"steps": n, "time": n / steps, "train/loss": -n} for n in range(1, steps + 1))
    Path("run/metrics.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    folder = Path("run").absolute()
    return Wandb(WandbConfig(**config), {}, folder, "ours", 0, lambda: has_finished)


def log(steps, **keys):
    start(steps, **keys).close(failed=False)


def wandb_command(*arguments):
    subprocess.run([sys.executable, "-m", "wandb", *arguments], check=True, capture_output=True)


def steps_on(server):
    (run,) = server.runs.values()
    return [row["steps"] for row in run["history"]]


def test_wandb_s_own_mode_holds_unless_the_config_sets_one(server):
    wandb_command("disabled")
    log(1)
    assert not Path("run/wandb").exists()
    Path("wandb/settings").write_text("[default]\nmode = offline\n")
    log(2)
    assert (server.requests, len(wandb_files("run"))) == (0, 1)
    log(3, mode="online")
    wandb_command("sync", "run/wandb")
    assert steps_on(server) == [1, 2, 3]


def test_variables_hold_unless_the_config_sets_the_key_and_a_resume_needs_none(server, monkeypatch):
    variables = {"PROJECT": "p", "ENTITY": "e", "RUN_ID": "i", "NAME": "n", "TAGS": "a,b"}
    with monkeypatch.context() as patch:
        for name, value in (variables | {"RUN_GROUP": "g"}).items():
            patch.setenv(f"WANDB_{name}", value)
        log(3, has_finished=False, entity="team")
    run = server.runs["team/p/i"]
    assert (run["displayName"], run["tags"], run["groupName"]) == ("n", ["a", "b"], "g")
    assert run["exitcode"] == 255

    log(5)
    assert (steps_on(server), run["exitcode"]) == ([1, 2, 3, 4, 5], 0)
    assert len(Path("run/wandb/rows.txt").read_text().split()) == 5


def test_offline_parts_sync_as_one_run_after_an_outage_and_a_bad_name(server, monkeypatch, caplog):
    server.refusal = lambda path: 503
    log(2)
    server.refusal = lambda path: None
    with monkeypatch.context() as patch:
        patch.setenv("WANDB_PROJECT", "a/b")
        log(4)
    assert "does not answer" in caplog.text
    assert "wandb refuses WANDB_PROJECT" in caplog.text
    assert not server.runs
    wandb_command("sync", caplog.messages[-1].partition("wandb sync ")[2])
    assert steps_on(server) == [1, 2, 3, 4]


def test_a_refused_login_costs_no_row(server):
    server.refusal = lambda path: 401
    log(2)
    assert [row["steps"] for row in history(*wandb_files("run"))] == [1, 2]


def test_after_a_kill_in_an_outage_the_rest_is_logged_offline(server, monkeypatch):
    monkeypatch.setenv("WANDB_X_FILE_STREAM_TRANSMIT_INTERVAL", "0.05")
    logger = start(2)
    wait_until(lambda: server.runs and steps_on(server) == [1, 2])
    server.refusal, before = lambda path: 503, server.requests
    with Path("run/metrics.jsonl").open("a") as file:
        print('{"steps": 3}', file=file)
    wait_until(lambda: server.requests > before)
    (relay,) = [p for p in psutil.Process().children() if "wandb_relay" in p.cmdline()[-1]]
    for process in (relay, *relay.children(recursive=True)):
        process.kill()
    logger.close(failed=False)
    server.refusal = lambda path: None
    wandb_command("sync", "run/wandb")
    assert steps_on(server) == [1, 2, 3]


def test_a_run_that_is_killed_counts_as_failed():
    logger = start(2)
    wait_until(lambda: Path("run/wandb/rows.json").exists())
    with open(os.devnull, "w") as nowhere:  # noqa: PTH123  # As its death would, this ends the pipe.
        os.dup2(nowhere.fileno(), logger._relay.stdin.fileno())
    logger.close(failed=False)
    assert [each.exit_code for each in records(*wandb_files("run"), "exit")] == [1]


@pytest.mark.parametrize("key", ["wandb.project=a/b", f"wandb.tags=[{'x' * 65}]"])
def test_a_name_that_wandb_would_refuse_is_refused_first(key):
    with pytest.raises(drillbook.ConfigError, match=f"{key.partition('=')[0]}: wandb takes"):
        train("run", key)


def test_a_run_that_went_back_online_keeps_its_new_rows(server):
    log(3)
    logger = start(1)
    with Path("run/metrics.jsonl").open("a") as file:
        print('{"steps": 2, "train/loss": 7}', file=file)
    logger.close(failed=False)
    assert steps_on(server) == [1, 2, 3, 2]
