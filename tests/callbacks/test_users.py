import shutil
from pathlib import Path

import pytest
from running import ROOT, assert_same_run, info, rows, train
from watched_envs import own_env

import drillbook


def counters(*entries):
    listed = ",".join(f"{{_target_: watched_envs.Counter, {entry}}}" for entry in entries)
    return f"callbacks=[{listed}]"


def column(folder, key):
    return {row["steps"]: row[key] for row in rows(folder) if key in row}


def test_a_callback_is_called_after_each_iteration_or_every_so_many_steps():
    run = train("run", counters("name: each", "name: some, every: 1e2"), "log.every=1000")
    assert column(run, "each") == {64: 1, 128: 2, 192: 3, 256: 4}
    assert column(run, "some") == {128: 1, 256: 2}


def test_on_finish_comes_once_and_after_the_final_evaluation():
    run = train("run", "callbacks=[watched_envs:Counter]", "eval.final=true", "eval.episodes=1")
    assert column(run, "saw_final_evaluation") == {256: True}


def test_only_another_budget_lifts_a_request_to_finish():
    run = train("run", counters("finish_at: 2"))
    assert info(run)["reason"] == "it has counted enough"
    drillbook.resume(run)
    assert info(run)["steps"] == 128
    drillbook.resume(run, ["steps=320"])
    assert column(run, "calls")[320] == 5


def test_callbacks_resume_exactly():
    keys = [counters("name: each", "name: some, every: 100"), "checkpoint.every=64"]
    whole, resumed = train("whole", *keys), train("resumed", *keys)
    drillbook.resume(resumed, checkpoint=192)
    assert_same_run(whole, resumed)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("watched_envs.Missing", "cannot import"),
        ("watched_envs.Counting", "must subclass drillbook.Callback"),
        ("os.getcwd", "must subclass drillbook.Callback"),
        ("{_target_: watched_envs.Counter, nme: x}", "Did you mean name"),
        ("{_target_: watched_envs.Counter, every: often}", "number of steps"),
        ("{every: 5}", "no import path"),
    ],
)
def test_wrong_entries_are_refused_before_anything_is_written(entry, message):
    with pytest.raises(drillbook.ConfigError, match=f"callbacks: .*{message}"):
        train("run", f"callbacks=[{entry}]")
    assert not Path("run").exists()


def test_the_example_keeps_its_streak_over_a_resume():
    shutil.copy(ROOT / "examples" / "steady.py", ".")
    keys = ["callbacks=[{_target_: steady.StopWhenSteady, at_least: 5}]", "eval.every=64"]
    run = train("run", *own_env("Counting"), *keys, "steps=128")
    drillbook.resume(run, ["steps=640"])
    assert column(run, "eval/streak") == {64: 1, 128: 2, 192: 3}
    assert info(run)["reason"] == "3 evaluations in a row reached 5"
