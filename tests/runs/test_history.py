"""What a resume changes is recorded, and destroys no earlier result."""

import pytest
from mishaps import Picky, at, mishap
from running import contents, info, rows, train, weights

import drillbook
from drillbook.runner.storage.run_folder import RunFolder

SCORED = ["eval.every=64", "eval.episodes=1", "checkpoint.every=64", "checkpoint.keep=1"]


def test_another_env_is_recorded_and_has_its_own_best():
    folder = train("run", *mishap("Paying", wage=10), *SCORED, "stop.patience=4")
    old_best = weights(folder, best=True)
    drillbook.resume(folder, ["env.kwargs.wage=1", "steps=448"])
    (entry,) = info(folder)["resumes"]
    assert entry["steps"] == 256
    assert entry["changed"] == {"env.kwargs.wage": [10, 1], "steps": [256, 448]}
    assert entry["identity"] == info(folder)["identity"]
    assert rows(folder)[-1]["steps"] == 448
    assert rows(folder)[-1]["eval/return"] == rows(folder)[-1]["eval/length"]
    assert weights(folder, best=True).equal(weights(folder, checkpoint=320))
    assert weights(folder, checkpoint=64).equal(old_best)


def test_a_change_of_which_nothing_remains_leaves_no_history():
    folder = train("run", *mishap("Paying", wage=10), at(320, "raise"))
    with pytest.raises(ZeroDivisionError):
        drillbook.resume(folder, ["env.kwargs.wage=1", "steps=320"])
    drillbook.resume(folder, ["env.kwargs.wage=2"])
    changes = [each["changed"] for each in info(folder)["resumes"]]
    assert changes == [{"env.kwargs.wage": [10, 2], "steps": [256, 320]}]


def test_each_finished_policy_outlasts_the_pruning():
    folder = train("run", "checkpoint.every=64", "checkpoint.keep=1", "steps=128")
    for steps in (256, 384):
        drillbook.resume(folder, [f"steps={steps}"])
    assert RunFolder(folder).checkpoints.steps() == [128, 256, 384]


def test_an_override_that_a_finished_run_would_ignore_is_refused():
    before = contents(folder := train("run"))
    with pytest.raises(drillbook.ConfigError, match=r"algo\.lr: it would have no effect"):
        drillbook.resume(folder, ["algo.lr=0.1"])
    assert contents(folder) == before


def test_a_resume_that_fails_before_it_trains_changes_nothing(monkeypatch):
    before = contents(folder := train("run", *mishap("Picky"), "checkpoint.every=128"))
    monkeypatch.setattr(Picky, "made", 0)
    with pytest.raises(drillbook.ConfigError, match="only one will do"):
        drillbook.resume(folder, ["env.kwargs.fussy=true"], checkpoint=128)
    assert contents(folder) == before


def test_a_new_run_starts_with_the_statistics_of_its_source_s_wrappers():
    config = ["env=pendulum", "env.wrappers=[gymnasium.wrappers:NormalizeObservation]"]
    train("source", *config, "steps=2048", "algo.batch_size=1024", "algo.minibatch_size=1024")
    train("new", *config, "init_from=source", "steps=64")

    def seen(name):
        checkpoints = RunFolder(name).checkpoints
        return repr(checkpoints.load(checkpoints.find(), "envs")["envs"][0]["wrappers"])

    assert "515.0001" in seen("source")
    assert "532.0001" in seen("new")
