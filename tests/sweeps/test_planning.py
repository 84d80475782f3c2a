"""What a command or a file expands to, and what is refused before anything is written."""

import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import drillbook
from drillbook.contracts import ConfigError
from drillbook.runner.config.compose import Composer
from drillbook.runner.config.folders import config_folders
from drillbook.runner.config.overrides import override_line, parse_overrides
from drillbook.runner.planning.cores import cores_of
from drillbook.runner.planning.jobs import make_plan

PAIRS = """
sweep:
  paired:
    - {algo: ppo, algo.lr: 3e-4}
    - {algo: trpo, algo.lr: 1e-3}
  grid:
    seed: [1, 2]
"""


def jobs(*lines, multirun=False):
    return make_plan(Composer(config_folders()), lines, multirun).jobs


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ([], [("ppo", 3e-4, 1), ("ppo", 3e-4, 2), ("trpo", 1e-3, 1), ("trpo", 1e-3, 2)]),
        (["seed=7"], [("ppo", 3e-4, 7), ("trpo", 1e-3, 7)]),
        (["seed=7", "algo.lr=1e-3"], [("ppo", 1e-3, 7), ("trpo", 1e-3, 7)]),
        (["seed=7,8", "algo=trpo"], [("trpo", 1e-3, 7), ("trpo", 1e-3, 8)]),
    ],
)
def test_pairs_cross_the_grid_and_the_command_line_wins(experiment, typed, expected):
    configs = [job.config for job in jobs(experiment(PAIRS), *typed)]
    assert [(each.algo.name, each.algo.lr, each.seed) for each in configs] == expected


def test_hydras_own_sweeper_keys(experiment):
    text = "hydra: {mode: MULTIRUN, sweeper: {params: {seed: 'range(2)', algo: 'ppo,trpo'}}}"
    assert [job.label for job in jobs(experiment(text), "algo=trpo")] == ["seed=0", "seed=1"]


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=4,
)


@given(values | st.sampled_from(["null", "True", "1e3", "a,b", "it's \\", "range(3)"]))
def test_a_value_from_a_file_reaches_its_job_unchanged(value):
    (override,) = parse_overrides([override_line("key", value)])
    assert repr(override.value()) == repr(value)


@pytest.mark.parametrize(
    ("typed", "threads", "cores"),
    [
        (["seed=1,2"], 4, 4),
        (["seed=range(9)"], 1, 1),
        (["seed=1,2", "launcher.num_cpu=2"], 2, 4),
        (["seed=1,2", "launcher=subproc", "launcher.num_cpu=3", "num_envs=4"], 1, 4),
        (["seed=1,2", "launcher.threads=7"], 7, 7),
    ],
)
def test_jobs_share_the_cores(typed, threads, cores):
    job = jobs("env=acrobot", *typed, "sweep.cores=8", multirun=True)[0]
    assert (job.document["launcher"]["threads"], cores_of(job.config)) == (threads, cores)


def test_a_recipes_threads_hold_in_a_sweep():
    job = jobs("algo=ppo", "env=cartpole", "seed=1,2", "sweep.cores=8", multirun=True)[0]
    assert cores_of(job.config) == 1


def test_the_shipped_examples():
    assert len(jobs("+experiment=ppo_trpo_sweep")) == 12
    corners = {(j.config.algo.lr, j.config.algo.epochs) for j in jobs("+experiment=ppo_search")}
    assert corners == {(1e-5, 1), (1e-2, 10)}


def search(space, more=""):
    return f"sweep:\n  search:\n    space:\n      {space}\n{more}"


@pytest.mark.parametrize(
    ("text", "typed", "message"),
    [
        ("", ["-m", "algo=trpo,ppo", "algo.damping=0.1"], "algo.damping: there is no such key"),
        ("", ["-m", "algo.gamma=0.9,1.5"], "job with algo.gamma=1.5"),
        ("", ["-m", "seed=range(101)", "steps=range(1,101)"], "at most 10,000 jobs"),
        ("", ["-m", "seed=range(1000000000)"], "at most 10,000 jobs"),
        ("", ["-m", "env=gym", "env.id=CartPole-v1,Nowhere-v0"], "job with env.id=Nowhere-v0"),
        ("", ["-m", "seed=1,2", "sweep.cores=0"], "sweep.cores: 0 is not valid"),
        ("", ["-m", "seed=1,2", "hydra.sweep.subdir=same"], "two jobs one folder"),
        ("", ["-m", "hydra.sweep.subdir=.."], "not a folder inside"),
        ("", ["-m", "hydra/sweeper=optuna"], "sweep.search"),
        ("", ["sweep.cores=2"], "Add -m"),
        ("", ["hydra/launcher=submitit_local"], "Add -m"),
        ("", ["-m", "hydra/launcher=submitit_local", "hydra.launcher.nodes=2"], "one task"),
        ("defaults: [override /hydra/sweeper: optuna]", ["-m"], "sweep.search"),
        ("sweep:\n  gird: {}", [], "mine.yaml:2: sweep.gird: there is no such key. Did you mean"),
        ("sweep:\n  grid:\n    seed: 3", [], "mine.yaml:3: sweep.grid.seed: 3 is not valid"),
        ("sweep:\n  grid:\n    seed: []", [], "it has no values"),
        ("sweep:\n  grid:\n    algo.lr: [1, -1]", [], "mine.yaml:3: algo.lr: -1 is not valid"),
        ("sweep: {grid: {seed: [1]}, paired: [{seed: 2}]}", [], "swept twice"),
        (search("algo.gamma: {low: 0.9, high: 1.1}"), [], "algo.gamma: 1.1 is not valid"),
        (search("algo.epochs: {low: 1, high: 5}"), [], "integer: true"),
        (search("algo.lr: {low: 0, high: 1, log: true}"), [], "low above 0"),
        (search("algo.lr: {low: 0.1, hihg: 1}"), [], "Did you mean high?"),
        (search("algo.lr: 3"), [], "a list of choices, or an interval"),
        (search("algo.lr: [0.1, 1]"), ["env=cartpole,acrobot"], "seeds only"),
        (search("algo.lr: [0.1, 1]"), ["sweep.search.trials=10001"], "at most 10,000 jobs"),
    ],
)
def test_bad_input_writes_nothing(experiment, text, typed, message):
    with pytest.raises(ConfigError, match=re.escape(message)):
        drillbook.train([experiment(text), *typed])
    assert not Path("outputs").exists()
