import pytest
from running import info, rows, train
from watched_envs import own_env

import drillbook

SCRIPTED = [*own_env("Scripted"), "steps=640", "eval.every=64", "eval.episodes=1"]


def ending(folder):
    facts = info(folder)
    assert facts["status"] == "finished"
    assert rows(folder)[-1]["steps"] == facts["steps"]
    drillbook.load_policy(folder, checkpoint=facts["steps"])
    return facts["steps"], facts["reason"]


def test_stop_at_an_evaluation_return():
    run = train("run", *SCRIPTED, "eval.kwargs.returns=[1,2,3,4]", "stop.mean_return=3")
    assert ending(run) == (192, "stop.mean_return=3 is reached")
    drillbook.resume(run, ["stop.mean_return=null"])
    assert ending(run) == (640, "the budget is used")


def test_a_training_return_counts_only_once_the_window_is_full():
    # Each iteration ends 16 episodes.
    run = train("run", *own_env("Counting", length=4), "stop.mean_return=4", "log.window=40")
    assert ending(run) == (192, "stop.mean_return=4 is reached")


def test_a_final_evaluation_does_not_stop_a_run_that_is_extended():
    keys = ["eval.final=true", "eval.kwargs.reward=9", "stop.mean_return=20", "steps=64"]
    run = train("run", *own_env("Counting"), *keys)
    drillbook.resume(run, ["steps=192"])
    assert ending(run) == (192, "the budget is used")


def test_stop_after_episodes_and_go_on_with_a_higher_limit():
    run = train("run", *own_env("Counting", length=4), "stop.episodes=32", "log.every=1000")
    assert ending(run) == (128, "stop.episodes=32 is reached")
    drillbook.resume(run)
    assert ending(run)[0] == 128
    drillbook.resume(run, ["stop.episodes=33"])
    assert ending(run) == (192, "stop.episodes=33 is reached")


def test_stop_after_seconds():
    assert ending(train("run", "stop.seconds=1e-9")) == (64, "stop.seconds=1e-09 is reached")


def test_stop_when_evaluations_bring_no_improvement():
    run = train("run", *SCRIPTED, "eval.kwargs.returns=[1,0,2,2,1,5]", "stop.patience=2")
    assert ending(run) == (320, "stop.patience=2 evaluations brought no improvement")


def test_patience_is_remembered_over_a_resume():
    run = train("run", *SCRIPTED, "stop.patience=3", "steps=192")
    drillbook.resume(run, ["steps=640"])
    assert ending(run)[0] == 256


def test_patience_needs_evaluations():
    with pytest.raises(drillbook.ConfigError, match=r"stop\.patience: .*Set eval\.every"):
        train("run", "stop.patience=3")
