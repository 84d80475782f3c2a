import re
import subprocess
import sys
from pathlib import Path

import pytest


def rows(text):
    return [re.split(r"\s{2,}", line.strip()) for line in text.splitlines()]


def test_plan_shows_the_real_sizes_and_each_origin(drillbook, write):
    write("conf/env/mine.yaml", "id: Mine-v0")
    write("conf/recipe/ppo/mine.yaml", "num_envs: 2\nalgo:\n  gamma: 0.9\n  lr: 0.1")
    write("conf/experiment/x.yaml", "steps: 1000\nalgo:\n  batch_size: 300\n  epochs: 10")
    overrides = "+experiment=x env=mine algo={lr:0.2} launcher.num_cpu=3 launcher.threads=1"

    shown = rows(drillbook("plan", *overrides.split()).out)

    assert ["Budget", "1,200 steps, in 4 iterations"] in shown
    assert ["Batch", "300 steps an iteration, from 3 envs"] in shown
    assert ["Placement", "3 MPI ranks, each with 1 thread; device auto"] in shown
    assert ["algo.gamma", "0.9", "conf/recipe/ppo/mine.yaml:3"] in shown
    assert ["algo.batch_size", "300", "conf/experiment/x.yaml:3"] in shown
    assert ["algo.lr", "0.2", "the command line"] in shown
    assert "algo.epochs" not in [row[0] for row in shown]
    assert not Path("outputs").exists()


def test_plan_leads_a_swept_value_back_to_its_line(drillbook, write):
    write("x.yaml", "sweep:\n  paired:\n    - {algo.lr: 0.1}\n    - {algo.lr: 0.2}\n")
    out = drillbook("plan", "--config", "x.yaml", "-m", "seed=1,2").out
    assert out.startswith("A sweep of 4 jobs")
    assert rows(out).count(["algo.lr", "0.2", "x.yaml:4"]) == 2
    assert rows(out).count(["seed", "2", "the command line"]) == 2


def test_a_whole_config_gets_no_recipe_and_names_its_own_folder(drillbook, write):
    write("x.yaml", "algo: {name: trpo}\nenv: {id: ALE/Pong-v5, family: atari}")
    out = drillbook("plan", "--config", "x.yaml").out
    assert "recipe" not in out
    assert re.search(r"Folder +outputs/[^/]+_trpo_ALE_Pong-v5_\w+\n", out)


def test_plan_of_a_search_counts_its_trials(drillbook, write):
    write("x.yaml", "sweep: {search: {trials: 7, space: {algo.lr: {low: 0.1, high: 0.2}}}}")
    out = drillbook("plan", "--config", "x.yaml").out
    assert out.startswith("A search of 7 trials")
    assert ["algo.lr", "0.1 to 0.2"] in rows(out)


def test_list_and_help_include_the_users_files(drillbook, write, capsys):
    write("elsewhere/env/mine.yml", "# My own\n# \u202erobot.\nid: Mine-v0")
    assert ["mine", r"My own \u202erobot."] in rows(drillbook("list", "-cd", "elsewhere").out)
    write("conf/experiment/my_walk.yaml", "seed: 1")
    with pytest.raises(SystemExit):
        drillbook("train", "--help")
    assert {"my_walk", "trpo", "hopper"} <= set(re.findall(r"\w+", capsys.readouterr().out))


def test_no_review_command_imports_a_heavy_library(write):
    write("x.yaml", "seed: 1")
    script = """
import sys
from drillbook.runner.cli import main
for line in ("plan", "list", "check x.yaml", "diff x.yaml x.yaml"):
    assert main(line.split()) == 0
assert main(["train", "algo.gama=1"]) == 2
assert not {"torch", "gymnasium", "pandas", "wandb"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
