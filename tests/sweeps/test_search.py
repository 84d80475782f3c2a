"""The Optuna search."""

import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

import optuna
import pytest
from judged_envs import judged_env
from omegaconf import OmegaConf
from optuna.storages.journal import JournalFileBackend, JournalStorage
from running import DRILLBOOK, TINY, assert_same_run, info, rows

import drillbook
from drillbook.contracts import ConfigError
from drillbook.runner.cli import main
from drillbook.runner.config.sweep_schema import SearchConfig
from drillbook.runner.config.validation import validate
from drillbook.runner.storage.run_folder import RunFolder
from drillbook.runner.sweeps.pruning import Curve, Pruning, is_pruned, make_pruner

# In a world of one rank all trials run in one process, which spares the time of importing torch.
ONE_PROCESS = [Path(sys.executable).with_name("mpiexec"), "-n", "1", DRILLBOOK]
SEARCH = """
sweep:
  grid:
    seed: [1, 2]
  search:
    trials: 2
    parallel: 2
    space:
      algo.lr: {low: 1e-4, high: 1e-1, log: true}
      algo.network.hidden: [[8], [8, 8]]
"""


def in_one_process(*arguments):
    result = subprocess.run([*ONE_PROCESS, *arguments], capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    return result.stdout


def trials(sweep):
    storage = JournalStorage(JournalFileBackend(f"{sweep}/study.jsonl"))
    return optuna.load_study(study_name="drillbook", storage=storage).trials


def test_a_search_goes_on_and_its_best_setting_runs(experiment, moody):
    in_one_process("train", experiment(SEARCH), *TINY, *moody, "hydra.sweep.dir=search")
    before = trials("search")
    Path("conf/experiment/mine.yaml").unlink()
    with pytest.raises(ConfigError, match="steps: it cannot change"):
        drillbook.resume("search", ["steps=512"])
    output = in_one_process("resume", "search", "sweep.search.trials=3")

    found = trials("search")
    assert found[:2] == before
    assert len({each.params["algo.lr"] for each in found}) == 3
    assert len({each.value for each in found}) == 3
    for trial in found:
        runs = [Path("search", str(2 * trial.number + each)) for each in (0, 1)]
        assert trial.value == statistics.fmean(info(r)["last_row"]["eval/return"] for r in runs)
        assert OmegaConf.load(runs[1] / "config.yaml").algo.lr == trial.params["algo.lr"]

    best, text = max(found, key=lambda each: each.value), Path("search/best.yaml").read_text()
    assert text in output
    again = [experiment(text, "best"), "sweep=null", "seed=1", "launcher.threads=1"]
    assert_same_run(drillbook.train(again).run_dir, f"search/{2 * best.number}")

    # Damage costs no trial, and trains none again.
    trained = {path: path.read_bytes() for path in Path("search").glob("*/run.json")}
    lines = Path("search/study.jsonl").read_bytes().splitlines(keepends=True)
    os.truncate("search/sweep.json", 500)
    for damaged in ([*lines[:-1], lines[-1][:20]], [lines[0], b"\n", lines[1][:9], *lines[2:]]):
        Path("search/study.jsonl").write_bytes(b"".join(damaged))
        drillbook.resume("search", ["sweep.search.parallel=1"])
        assert [(t.params, t.value) for t in trials("search")] == [
            (t.params, t.value) for t in found
        ]
    assert {path: path.read_bytes() for path in Path("search").glob("*/run.json")} == trained


def test_a_general_setting_gives_way_in_every_trial_and_in_the_best_file(experiment):
    text = "sweep: {search: {trials: 1, space: {algo.batch_size: [256, 512, 64]}}}"
    keys = ["use_recipes=general", "steps=64", "algo.epochs=1", "eval.episodes=1"]
    in_one_process("train", experiment(text), *keys, "wandb.mode=disabled", "hydra.sweep.dir=s")
    trial = OmegaConf.load("s/0/config.yaml")
    assert trial.algo.batch_size >= 256
    assert (trial.num_envs, trial.algo.normalize_values) == (1, True)
    again = drillbook.train([experiment(Path("s/best.yaml").read_text(), "best")])
    assert OmegaConf.load(again.run_dir / "config.yaml").algo == trial.algo


def test_a_failed_trial_does_not_end_the_search(experiment, moody):
    text = "sweep: {search: {trials: 2, seed: 4, space: {env.kwargs.fault: [pole, null]}}}"
    arguments = [DRILLBOOK, "train", experiment(text), *TINY, *moody, "hydra.sweep.dir=search"]
    result = subprocess.run(arguments, capture_output=True, text=True, timeout=300)

    assert [each.state.name for each in trials("search")] == ["FAIL", "COMPLETE"]
    assert result.returncode == 1
    assert "the pole broke" in result.stderr
    assert OmegaConf.load("search/best.yaml").env.kwargs.fault is None


def test_a_bad_trial_ends_early_and_the_best_keeps_the_limits(experiment, capsys):
    text = """
    objective: {at_most: {eval/info/cost/sum: 3}}
    log: {info: [cost]}
    sweep:
      grid: {seed: [1, 2]}
      search: {trials: 3, seed: 6, startup_trials: 1, space: {env.kwargs.pay: [-1, 2, 9]}}
    """
    keys = [*TINY, *judged_env("Dial"), "steps=1280", "algo.epochs=1", "hydra.sweep.dir=search"]
    output = in_one_process("train", experiment(text), *keys)

    # The second is behind the first, but that one is outside the limit.
    found = [(each.params["env.kwargs.pay"], each.state.name) for each in trials("search")]
    assert found == [("9", "COMPLETE"), ("2", "COMPLETE"), ("-1", "PRUNED")]
    assert trials("search")[2].intermediate_values[3] == rows("search/4")[5]["episode/return"]
    assert 384 <= info("search/4")["steps"] < 1280
    assert not Path("search/5").exists()
    assert output.count("  pruned  ") == 2

    best = Path("search/best.yaml").read_text()
    assert OmegaConf.create(best).env.kwargs.pay == 2
    experiment(best, "best")
    assert main(["check", "conf/experiment/best.yaml"]) == 0
    assert "no effect" not in "".join(capsys.readouterr())


@pytest.mark.parametrize("pruner", ["median", "halving", "hyperband", "none"])
def test_a_pruner_goes_by_the_mean_over_seeds_where_smaller_is_better(pruner):
    search = SearchConfig(space={"seed": [0]}, pruner=pruner, startup_trials=2)
    study = optuna.create_study(study_name="drillbook", pruner=make_pruner(search))
    objective = {"metric": "train/loss", "direction": "min"}
    tree = {"algo": {"name": "ppo"}, "env": {"id": "CartPole-v1"}, "objective": objective}
    config, verdicts = validate(tree | {"steps": 10}), []
    for losses in [(1, 1), (1, 3), (0, 20), (3, -3), *((0, 20 + n) for n in range(6))]:
        trial, curves = study.ask(), []
        for seed, loss in enumerate(losses):
            run = RunFolder(f"{trial.number}-{seed}")
            run.path.mkdir()
            lines = (json.dumps({"steps": steps, "train/loss": loss}) for steps in range(1, 11))
            run.metrics_file.write_text("\n".join(lines) + "\n")
            curves.append(Curve(run, config))
        with Pruning(study, search, limited=False).watching({trial: curves}):
            pass
        verdicts.append(is_pruned(trial))
        state = optuna.trial.TrialState.PRUNED if is_pruned(trial) else None
        study.tell(trial, None if state else statistics.fmean(losses), state)
    assert not any(verdicts[:2] + verdicts[3:4])
    assert any(verdicts) == (pruner != "none")
    assert all(verdicts[4:]) or pruner in ("hyperband", "none")
