"""Runs end with an evaluation, which must cost them nothing."""

import json
import signal
from pathlib import Path

import pytest
from mishaps import at, mishap
from running import TINY, assert_same_run, episodes, info, rows, timeless_rows, train, weights
from watched_envs import own_env

import drillbook
from drillbook.runner.cli import main
from drillbook.runner.training import loop

FINAL = ["eval.final=true", "eval.episodes=2"]


def test_by_default_a_simulator_that_exists_once_is_evaluated():
    keys = [each for each in TINY if not each.startswith("eval.")]
    run = drillbook.train([*keys, *own_env("OneOfAKind"), "num_envs=1"]).run_dir
    assert rows(run)[-1]["eval/return"] == info(run)["last_row"]["eval/return"] == 5


@pytest.mark.parametrize("ports", ["[0,1]", "0"])
def test_it_needs_no_address_beside_those_of_training(ports):
    run = train("run", *mishap("Port"), f"env.per_env.port={ports}", "num_envs=2", *FINAL)
    assert "eval/return" in rows(run)[-1]


@pytest.mark.parametrize("rewards", ["1", "[1,2,2,2]", "[1,2,2,2,3]"])
def test_eval_gives_the_final_evaluation_s_score(rewards, capfd):
    run = train("run", *own_env("Counting"), f"env.per_env.reward={rewards}", *FINAL)
    capfd.readouterr()
    assert main(["eval", "--json", str(run)]) == 0
    assert json.loads(capfd.readouterr().out)["mean_return"] == rows(run)[-1]["eval/return"]


def test_a_spare_value_of_per_env_is_the_evaluation_s():
    run = train("run", *own_env("Counting"), "env.per_env.reward=[1,1,1,1,3]", *FINAL)
    assert rows(run)[-1]["eval/return"] == 15


@pytest.mark.parametrize("where", ["eval.on_training_env=false", "eval.on_training_env=true"])
def test_an_extended_run_is_the_unbroken_one_but_for_its_first_evaluation(where):
    keys = ["env.wrappers=[gymnasium.wrappers:NormalizeObservation]", *FINAL, where]
    extended = drillbook.resume(train("run", *keys, "steps=128"), ["steps=256"]).run_dir
    whole, found = train("whole", *keys), timeless_rows(extended)
    assert "eval/return" in found[1]
    found[1] = {key: value for key, value in found[1].items() if not key.startswith("eval/")}
    assert found == timeless_rows(whole)
    assert episodes(extended) == episodes(whole)
    assert weights(extended).equal(weights(whole))


def test_it_does_not_count_for_the_patience_of_an_extended_run():
    keys = [*own_env("Counting"), *FINAL, "eval.every=128", "stop.patience=2"]
    drillbook.resume(train("run", *keys, "steps=192"), ["steps=640"])
    assert info("run")["steps"] == info(train("whole", *keys, "steps=640"))["steps"] == 384


@pytest.mark.parametrize("every", [0, 256])
def test_the_run_is_saved_first_and_a_resume_only_evaluates(every):
    keys = [*mishap("Examined"), "eval.kwargs.trouble=raise", *FINAL, f"eval.every={every}"]
    keys += ["callbacks=[watched_envs:Counter]"]
    whole = train("whole", *keys)
    Path("trouble").touch()
    with pytest.raises(ZeroDivisionError):
        train("run", *keys)
    assert (info("run")["status"], info("run")["steps"]) == ("failed", 256)
    assert weights("run").equal(weights(whole))
    Path("trouble").unlink()
    assert_same_run(drillbook.resume("run").run_dir, whole)


def test_a_signal_does_not_wait_for_a_long_one(monkeypatch):
    monkeypatch.setattr(loop, "_SECONDS_OF_GRACE", 0)
    keys = [*mishap("Examined"), "eval.kwargs.trouble=signal", *FINAL]
    Path("trouble").touch()
    with pytest.raises(SystemExit):
        train("run", *keys)
    assert (info("run")["status"], info("run")["signal"]) == ("stopped", signal.SIGTERM)
    Path("trouble").unlink()
    assert_same_run(drillbook.resume("run").run_dir, train("whole", *keys))


def test_a_stopped_run_whose_budget_is_lowered_is_evaluated():
    with pytest.raises(SystemExit):
        train("run", *FINAL, at(64, "SIGTERM"))
    drillbook.resume("run", ["steps=128"])
    assert_same_run("run", train("whole", *FINAL, "steps=128"))


def test_it_has_the_trained_wrappers_and_agrees_with_eval(capfd):
    run = train(
        "run", "env=pendulum", "env.wrappers=[gymnasium.wrappers:NormalizeObservation]", *FINAL
    )
    capfd.readouterr()
    assert main(["eval", str(run), "--json"]) == 0
    scored = json.loads(capfd.readouterr().out)["mean_return"]
    assert rows(run)[-1]["eval/return"] == pytest.approx(scored, rel=1e-9)
