import os
import subprocess
from pathlib import Path

import pytest
import yaml
from running import DRILLBOOK

from drillbook.runner.cli import main, parse


@pytest.fixture
def printed(capsys):
    def run(*arguments):
        assert main(arguments) == 0, capsys.readouterr().err
        assert not Path("outputs").exists()
        return capsys.readouterr().out

    return run


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def test_cfg_job_prints_a_config_with_its_recipe_that_can_be_run_again(printed):
    text = printed("train", "algo=trpo", "env=pendulum", "algo.gamma=0.5", "--cfg", "job")
    config = yaml.safe_load(text)
    recipe = printed("plan", "algo=trpo", "env=pendulum", "-c", "job", "-p", "steps")
    assert (config["algo"]["name"], config["algo"]["gamma"]) == ("trpo", 0.5)
    assert config["steps"] == int(recipe) != 1_000_000
    assert "hydra" not in config
    write("saved.yaml", text)
    assert printed("train", "--config", "saved.yaml", "--cfg", "job") == text


def test_references_are_followed_only_with_resolve(printed, monkeypatch):
    monkeypatch.setenv("PLACE", "hidden")
    command = ["train", "seed=7", "env.kwargs={a:'${seed}',b:'${oc.env:PLACE}'}", "-c", "job"]
    text = printed(*command, "--package", "env.kwargs")
    assert text.startswith("# @package env.kwargs\n")
    assert yaml.safe_load(text) == {"a": "${seed}", "b": "${oc.env:PLACE}"}
    resolved = printed(*command, "-p", "env.kwargs", "--resolve")
    assert yaml.safe_load(resolved) == {"a": 7, "b": "hidden"}


def test_cfg_shows_hydra_s_section_and_each_job_of_a_sweep(printed):
    assert list(yaml.safe_load(printed("train", "--cfg", "hydra", "--resolve"))) == ["hydra"]
    jobs = list(yaml.safe_load_all(printed("train", "-m", "seed=4,5", "--cfg", "all")))
    assert [(each["seed"], each["hydra"]["job"]["num"]) for each in jobs] == [(4, 0), (5, 1)]


def test_info_names_the_folders_and_the_files(printed):
    write("lab/env/mine.yaml", "defaults: [pendulum]")
    command = ["train", "--config-dir", "lab", "env=mine", "--info"]
    assert str(Path("lab").resolve()) in printed(*command, "searchpath")
    assert "lab/env/mine.yaml" in printed(*command, "defaults")
    assert "    env: mine:\n" in printed(*command, "defaults-tree")
    everything = printed(*command)
    assert all(each in everything for each in ("BasicSweeper", "recipe/ppo/", "id: Pendulum-v1"))


def test_a_config_dir_may_have_groups_of_its_own(printed):
    write("lab/eval/quick.yaml", "episodes: 3")
    write("lab/pace/slow.yaml", "# @package _global_\nalgo: {lr: 1e-6}")
    text = printed("train", "-cd", "lab", "+eval=quick", "+pace=slow", "--cfg", "job")
    config = yaml.safe_load(text)
    assert (config["eval"]["episodes"], config["algo"]["lr"]) == (3, 1e-6)


def test_the_job_s_name_and_the_style_of_override_dirname_reach_the_folder(printed):
    style = "hydra.job.config.override_dirname"
    folder = printed(
        *("train", "seed=3", "algo.lr=0.5", "algo=a2c", "hydra.job.name=walk"),
        *(f"{style}.exclude_keys=[seed]", f"{style}.kv_sep=-", f"{style}.item_sep=_"),
        "hydra.run.dir=${hydra.job.name}/${hydra.job.override_dirname}",
        *("--cfg", "hydra", "--resolve", "-p", "hydra.run.dir"),
    )
    assert folder == "walk/algo.lr-0.5_algo-a2c\n"


@pytest.mark.parametrize(
    "line",
    [
        *("hydra.job.chdir=true", "hydra.verbose=true", "hydra.output_subdir=.hydra"),
        *("+hydra.job.env_set.A=1", "hydra.job.name=unused", "hydra.help.header=hello"),
        *("hydra.job_logging.root.level=DEBUG", "hydra/job_logging=stdout", "hydra.sweep.dir=x"),
        *("hydra.sweeper.max_batch_size=2", "+hydra.callbacks.mine._target_=os.abort"),
    ],
)
def test_a_key_of_hydra_s_without_effect_is_refused(line, capsys):
    assert main(["plan", line]) == 2
    assert capsys.readouterr().err.startswith(f"Error: {line.lstrip('+').partition('=')[0]}: ")


def test_such_a_key_in_a_file_is_refused_with_its_line(capsys):
    write("conf/experiment/old.yaml", "seed: 1\nhydra:\n  job:\n    chdir: true\n")
    assert main(["plan", "+experiment=old"]) == 2
    assert "old.yaml:4: hydra.job.chdir" in capsys.readouterr().err


def test_keys_that_ask_for_what_is_so_anyway_are_taken(printed):
    lines = ["hydra.job.chdir=false", "hydra.output_subdir=null", "hydra/job_logging=disabled"]
    assert printed("plan", *lines).startswith("ppo on CartPole-v1")


def test_the_flags_of_a_wandb_agent_are_overrides(printed):
    flags = ["--algo=a2c", "--algo.lr=1e-05", "--eval.final=False", "--init_from=None"]
    flags += ["--wandb.tags=['a b', 'c']", "--env.kwargs={'g': None, 'walls': [1, 2]}"]
    config = yaml.safe_load(printed("train", *flags, "--cfg=job"))
    assert (config["algo"]["name"], config["algo"]["lr"]) == ("a2c", 1e-5)
    assert (config["eval"]["final"], config["init_from"]) == (False, None)
    assert config["wandb"]["tags"] == ["a b", "c"]
    assert config["env"]["kwargs"] == {"g": None, "walls": [1, 2]}
    args = parse(["resume", "run", "--steps=5", "--checkpoint=3"])
    assert (args.overrides, args.checkpoint) == (["steps=5"], 3)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("drillbook tr", "train"),
        ("drillbook train al", "algo. algo="),
        ("drillbook train -m algo=ppo,tr", "algo=ppo,trpo"),
        ("drillbook plan algo=trpo algo.max_kl_", "algo.max_kl_schedule="),
        ("drillbook plan algo=sac algo.max_k", ""),
        ("drillbook train eval.deterministic=", "eval.deterministic=false eval.deterministic=true"),
        ("drillbook train --cfg ", "all hydra job"),
        ("drillbook train --mu", "--multirun"),
        ("python run.py +experiment=pong_", "+experiment=pong_fast"),
        ("drillbook train -cd lab env=my_", "env=my_own"),
        ("drillbook train algo=no_such algo.", ""),
    ],
)
def test_completion(line, expected, printed, monkeypatch):
    write("lab/env/my_own.yaml", "id: Pendulum-v1")
    monkeypatch.setenv("COMP_LINE", line)
    assert printed("-sc", "query=bash").strip() == expected


def test_bash_completes_after_the_documented_install():
    script = """eval "$(drillbook -sc install=bash)"
        COMP_WORDBREAKS=' ='; COMP_LINE='drillbook train env=hop seed=1'; COMP_POINT=23
        $(complete -p drillbook | grep -o '_drillbook[a-z_]*'); echo "${COMPREPLY[0]}"
        eval "$(drillbook -sc uninstall=bash)"; complete -p"""
    path = {"PATH": f"{Path(DRILLBOOK).parent}:{os.environ['PATH']}"}
    assert subprocess.check_output(["bash", "-c", script], env=os.environ | path) == b"hopper\n"
