"""Baselines, fine-tuned runs and offline runs in a report, and any metric of a run."""

import shutil

import numpy as np
import pytest
from running import train

import drillbook
from drillbook.contracts import ConfigError
from drillbook.runner.config.without_training import NO_ENV
from drillbook.runner.report.output import as_text
from drillbook.runner.report.runs import find_runs
from drillbook.runner.report.summary import summarise
from drillbook.runner.storage.run_folder import PRUNED


def legend(figure):
    return [text.get_text() for text in figure.legends[0].texts]


def lines(figure):
    """The first and the last point of each."""
    return [np.asarray(line.get_xydata())[[0, -1]].tolist() for line in figure.axes[0].lines]


def scores(env):
    return {setting.label: list(setting.scores) for setting in env.settings}


def with_metric(folder, key):
    return summarise(*find_runs([folder], [key]), [key])


def test_few_seeds_are_drawn_and_listed_and_many_only_counted(write_run, report_of, figures_of):
    for seed in (3, 9):
        write_run([0, seed], {"seed": seed})
    for _ in range(6):
        write_run([1, 1], {"algo.name": "sac"})
    report = report_of()
    figure = figures_of(report)["steps"]
    assert legend(figure) == ["ppo (n=2)", "sac (n=6)"]
    assert [end for _, (_, end) in lines(figure)] == [3, 9, 6, 1]
    assert "seed 3: 3, seed 9: 9\n" in as_text(report)
    assert as_text(report).count("seed ") == 2


def test_a_baseline_is_a_line_and_a_row(write_run, write_baseline, report_of, figures_of):
    write_run([1, 30])  # With no evaluation, which the baseline must not cost its score.
    write_baseline("random", 4, {"num_envs": 1})
    write_baseline("random", 6, {"num_envs": 8})
    report = report_of()
    assert scores(report.envs[0]) == {"ppo": [30], "random": [4, 6]}
    figure = figures_of(report)["steps"]
    assert legend(figure) == ["ppo (n=1)", "random (n=2)"]
    assert lines(figure)[-1] == [[0, 5], [1, 5]]


def test_a_baseline_is_shown_beside_any_number_of_better_settings(
    write_run, write_baseline, report_of, figures_of
):
    for trial in range(9):
        write_run([1, 2], {"algo.lr": trial})
    write_baseline("scripted", 0)
    assert legend(figures_of(report_of())["steps"])[8:] == ["scripted (n=1)"]


def test_any_metric_is_drawn_against_steps_and_time(write_rows, write_baseline, sweep, figures_of):
    rows = [{"steps": 10, "time": 1, "episode/length": 5}, {"steps": 15, "episode/length": "?"}]
    write_rows([*rows, {"steps": 20, "time": 3, "episode/length": 9}])
    write_rows([{"steps": 10, "time": 1}], {"algo.name": "sac"})
    write_baseline("random", 0)
    report = with_metric(sweep, "episode/length")
    figures = figures_of(report)
    assert lines(figures["episode-length-steps"]) == [[[10, 5], [20, 9]], [[0, 7], [1, 7]]]
    assert lines(figures["episode-length-time"])[0] == [[1, 5], [3, 9]]
    finals = report.envs[0].metrics["episode/length"]
    assert {each.setting.label: each.iqm.value for each in finals} == {"ppo": 9, "random": 7}
    assert "episode/length was not logged by: sac." in report.envs[0].notes
    with pytest.raises(ConfigError, match="Did you mean episode/length"):
        with_metric(sweep, "episode/lenght")


@pytest.fixture
def family(write_run, write_rows):
    """Two seeds, each fine-tuned on a heavier env from step 200 of its own parent."""
    children = []
    for seed in (0, 1):
        parent = write_run([10, 20, 30], {"seed": seed}, evaluation=40 + seed, id=f"id{seed}")
        rows = [{"steps": 0, "time": 0, "eval/return": 5 + seed}]
        rows += [{"steps": 50, "time": 1, "episode/return": 8}]
        rows += [{"steps": 100, "time": 2, "episode/return": 33, "eval/return": 35}]
        keys = {"seed": 0, "init_from": str(parent), "env.kwargs.mass": 9}
        children.append(write_rows(rows, keys, parent={"id": f"id{seed}", "steps": 200}))
    return children


def child_env(report):
    return next(env for env in report.envs if env.fine_tunings)


def test_a_child_brings_its_parent(family, report_of, figures_of):
    report = report_of(*family)
    (tuning,) = child_env(report).fine_tunings
    assert (tuning.child.label, tuning.parent) == ("ppo fine-tuned", "ppo on Toy-v0")
    assert (tuning.before.value, tuning.start.value, list(tuning.child.scores)) == (
        40.5,
        5.5,
        [35, 35],
    )
    assert report.aggregate is None
    report.envs[:] = [child_env(report)]
    drawn = lines(figures_of(report)["fine-tuning"])
    assert [[-100, 10], [100, 30]] in drawn
    assert [[50, 8], [100, 33]] in drawn


def test_a_parent_is_found_after_the_folders_have_moved(family, sweep, report_of):
    moved = sweep.rename(sweep.with_name("from-the-cluster"))
    assert child_env(report_of(moved)).fine_tunings[0].before.value == 40.5


def test_a_parent_that_is_gone_or_replaced_is_not_shown(family, sweep, report_of):
    shutil.rmtree(sweep / "00")
    info = sweep / "02" / "run.json"
    info.write_text(info.read_text().replace("id1", "other"))
    report = report_of(*family)
    assert [env.fine_tunings for env in report.envs] == [[]]
    assert all("without its parent" in note for note in report.notes)
    assert "holds another run now" in report.notes[1]


def test_a_pruned_trial_is_not_compared_with_finished_ones(write_run, report_of):
    write_run([1, 2])
    write_run([9], {"algo.lr": 1}, reason=PRUNED)
    (env,) = report_of().envs
    assert [setting.runs[0].status for setting in env.settings] == ["finished", "pruned"]
    assert env.ranking.comparisons == []


def test_children_of_unlike_parents_stay_apart(write_run, report_of):
    for name in ("ppo", "trpo"):
        write_run([2], {"init_from": str(write_run([1], {"algo.name": name}))})
    tunings = report_of().envs[0].fine_tunings
    assert {each.child.label: each.parent for each in tunings} == {
        "ppo fine-tuned init_from=00": "ppo",
        "ppo fine-tuned init_from=02": "trpo",
    }


def test_real_baselines_and_children_store_what_the_report_reads(sweep, report_of):
    keys = ["eval.final=true", "eval.episodes=1", "steps=64"]
    parent = train(sweep / "parent", *keys)
    train(sweep / "child", *keys, f"init_from={parent}")
    drillbook.train(["algo=random", "wandb.mode=disabled", f"hydra.run.dir={sweep / 'random'}"])
    (env,) = report_of().envs
    assert {s.label for s in env.settings if s.iqm} == {"ppo", "ppo fine-tuned", "random"}
    (tuning,) = env.fine_tunings
    assert tuning.start.value == tuning.before.value


@pytest.fixture
def write_offline(write_rows):
    def write(env, data="/logs/plant.csv", **last):
        losses = [{"train/loss": 1 / n, "train/held_out/loss": 2 / n} for n in (1, 2)]
        rows = [{"steps": 10, "time": 1} | losses[0], {"steps": 20, "time": 2} | losses[1] | last]
        keys = {"algo.name": "bc", "env.id": env, "data.path": data}
        return write_rows(rows, keys, data={"sha256": data, "mean_return": 12})

    return write


def test_without_an_env_the_held_out_losses_are_the_result(write_offline, report_of, figures_of):
    for data in ("/logs/plant.csv", "/logs/plant.csv", "/logs/robot.csv"):
        write_offline(NO_ENV, data)
    report = report_of()
    assert [env.label for env in report.envs] == ["Data in plant.csv", "Data in robot.csv"]
    assert "no score" not in as_text(report)
    assert list(report.envs[0].metrics["train/held_out/loss"][0].values) == [1, 1]
    figure = figures_of(report)["train-held-out-loss-steps"]
    assert figure.axes[0].get_xlabel() == "Updates"
    assert lines(figure)[-2:] == [[[10, 2], [20, 1]], [[10, 1], [20, 0.5]]]


def test_with_an_env_an_offline_run_is_scored_on_it(write_offline, write_run, report_of):
    write_offline("Toy-v0", **{"eval/return": 15})
    write_run([1], evaluation=20)
    (env,) = report_of().envs
    assert (scores(env), env.by_training) == ({"ppo": [20], "bc": [15]}, None)
    assert "The episodes of plant.csv have a mean return of 12." in env.notes
