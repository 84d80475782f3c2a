"""What `check --envs` and `diff` see of the code behind a config."""

import subprocess
from pathlib import Path

import pytest
from running import ROOT, train

from drillbook.runner.config.folders import BUILT_IN_FOLDER

PLANT = (ROOT / "examples/crane.py").read_text()
ENV = "entry_point: my_plant:Crane\nkwargs: {%s: 0.1}"


@pytest.fixture
def project(write):
    """A copy of a few of drillbook's own files stands in for all of them, which take long."""
    algos = (f"algo/{name}.yaml" for name in ("ppo", "sac", "dqn", "her", "ddpg"))
    for name in ("config.yaml", "schema.json", "env/cartpole.yaml", "launcher/mpi.yaml", *algos):
        write(f"conf/{name}", (BUILT_IN_FOLDER / name).read_text())
    write("my_plant.py", PLANT)
    write("conf/env/plant.yaml", ENV % "noise")
    commit = "git -c user.name=a -c user.email=a -c commit.gpgsign=false commit -qm a"
    subprocess.run(f"git init -q && git add -A && {commit}", shell=True, check=True)


def test_diff_names_a_changed_file_and_the_algorithms_that_can_run_it(drillbook, project, write):
    write("my_plant.py", f"{PLANT}\n# A comment.\n")
    assert "No difference" in drillbook("diff", "HEAD", "conf").out
    write("my_plant.py", f"{PLANT}\nROPE = 2.0\nopen('imported', 'w').close()\n")
    write("conf/env/cartpole.yaml", "id: CartPole-v1\nkwargs: {max_episode_steps: 9}")
    out = drillbook("diff", "HEAD", "conf").out
    assert "Changed code:\n- env: my_plant.py\n    algo=ddpg,ppo,sac env=plant\n" in out
    assert "→ 9\n    launcher=mpi\n    algo=dqn,ppo env=cartpole\n" in out
    assert not Path("imported").exists()


def test_diff_sees_other_code_between_runs(drillbook, write):
    keys = ["env=gym", "env.entry_point=edited_plant:Crane", "steps=64"]
    write("edited_plant.py", PLANT)
    one = train("one", *keys)
    assert "No difference" in drillbook("diff", one, one / "config.yaml").out
    write("edited_plant.py", f"{PLANT}\nROPE = 2.0\n")
    for other in (train("other", *keys), one / "config.yaml"):
        assert "Changed code:\n- env: edited_plant:Crane\n" in drillbook("diff", one, other).out


def test_only_check_with_envs_finds_a_misspelt_argument(drillbook, project, write):
    assert drillbook("check", "--envs", "conf/env/plant.yaml").out.endswith("1 env built.\n")
    write("conf/env/plant.yaml", ENV % "nosie")
    assert drillbook("check", "conf/env/plant.yaml").status == 0
    answer = drillbook("check", "--envs", "conf/env/plant.yaml")
    assert answer.status == 2
    assert answer.err.count("conf/env/plant.yaml:2: env.kwargs: Crane takes no argument nosie") == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("env: {kwargs: {max_swing: wide}}", "TypeError"),  # Only a step compares with it.
        ("eval: {kwargs: {mas: 3}}", "eval.kwargs: Crane takes no argument mas"),
        ("defaults: [override /algo: dqn, override /env: plant]", "dqn takes"),
    ],
)
def test_an_experiment_is_tried_as_a_whole(drillbook, project, write, text, message):
    defaults = "" if "defaults" in text else "defaults: [override /env: plant]\n"
    write("conf/experiment/x.yaml", f"# @package _global_\n{defaults}{text}")
    answer = drillbook("check", "--envs", "conf/experiment/x.yaml")
    assert answer.status == 2
    assert message in answer.err


def test_the_step_keeps_to_a_mask(drillbook, write):
    write("x.yaml", "env: {entry_point: 'playback_toys:Doors', wrappers: [ActionMask]}")
    assert drillbook("check", "--envs", "x.yaml").status == 0
