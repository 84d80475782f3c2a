"""The recipe, the budget and the folder's name are those of what really runs."""

from dataclasses import replace
from pathlib import Path

import pytest

from drillbook import ConfigError
from drillbook.runner.config.compose import Composer
from drillbook.runner.config.folders import config_folders
from drillbook.runner.planning.jobs import make_plan


@pytest.mark.parametrize(
    ("named", "chosen", "title"),
    [
        ("env.id=LunarLander-v3", "env=lunarlander", "ppo_LunarLander-v3"),
        ("env.id=Pendulum-v1", "env=pendulum", "ppo_Pendulum-v1"),
        ("env=gym env.id=Hopper-v5", "env=hopper", "ppo_Hopper-v5"),
        ("env=hopper env.id=Acrobot-v1", "env=acrobot", "ppo_Acrobot-v1"),
        ("env=maze_a env.id=Acrobot-v1", "env=acrobot", "ppo_Acrobot-v1"),
        ("env=cartpole_batched env.id=Pendulum-v1", "env=pendulum", "ppo_Pendulum-v1"),
        ("env=atari_pong env.id=CartPole-v1", "env=cartpole", "ppo_CartPole-v1"),
        ("env=atari_pong env.id=Qbert", "env=atari env.id=Qbert", "ppo_Qbert"),
        ("env=halfcheetah env.id=Ant-v5", "env=hopper env.id=Ant-v5", "ppo_Ant-v5"),
        ("algo=her env=robotics env.id=FetchPush-v4", "algo=her env=fetch_push", "her_FetchPush"),
        ("algo.name=trpo", "algo=trpo", "trpo_cartpole"),
    ],
)
def test_a_run_is_the_same_however_it_is_named(job_of, named, chosen, title):
    job = job_of(named)
    assert job.config == job_of(chosen).config
    assert f"_{title}" in job.folder.name


@pytest.mark.parametrize("preset", ["", "env=hopper", "env=pendulum_batched env.batched=false"])
@pytest.mark.parametrize("name", ["env.id=Mine-v0", "env.entry_point=lab:Mine"])
def test_an_unknown_env_gets_no_other_envs_recipe(job_of, preset, name):
    job, bare = job_of(f"{preset} {name}"), job_of(f"env=gym {name} use_recipes=general")
    assert replace(job.config, use_recipes="general") == bare.config
    assert "Mine" in job.folder.name


def test_another_version_has_the_same_recipe_and_another_library_has_not(job_of):
    assert job_of("env.id=HalfCheetah-v4").config.algo == job_of("env=halfcheetah").config.algo
    assert job_of("env=envpool env.id=CartPole-v1").config.algo == job_of("env=acrobot").config.algo


def test_a_family_that_is_given_stays(job_of):
    tuned = job_of("env=hopper").config.algo
    assert job_of("env.id=Mine-v0 env.family=mujoco").config.algo == tuned
    files = {"experiment/x.yaml": "env: {family: mujoco}"}
    assert job_of("+experiment=x env.id=Mine-v0", files).config.algo == tuned


def test_a_users_file_keeps_its_wrappers_and_loses_its_recipe(job_of):
    files = {
        "env/mine.yaml": "id: Mine-v0\nwrappers: [lab:Noise]",
        "recipe/ppo/mine.yaml": "algo: {epochs: 77}",
    }
    config = job_of("env=mine env.id=Pendulum-v1", files).config
    assert (config.env.wrappers, config.algo) == (["lab:Noise"], job_of("env=pendulum").config.algo)
    assert job_of("env.id=Mine-v0", files).config.algo.epochs == 77


def test_an_experiment_a_file_and_a_sweep_name_it_alike(job_of):
    wanted = job_of("env=pendulum").config
    text = "env: {id: Pendulum-v1}"
    assert job_of("+experiment=x", {"experiment/x.yaml": text}).config == wanted
    for content in (text, "sweep: {grid: {env.id: [Pendulum-v1, Acrobot-v1]}}"):
        Path("x.yaml").write_text(content)
        job = make_plan(Composer(config_folders(), Path("x.yaml")), [], False).jobs[0]
        assert (job.config.algo, job.config.steps) == (wanted.algo, wanted.steps)


def test_a_whole_config_is_called_after_the_env_typed_over_it():
    Path("x.yaml").write_text("algo: {name: ppo}\nenv: {id: Hopper-v5, family: mujoco}")
    composer = Composer(config_folders(), Path("x.yaml"))
    (job,) = make_plan(composer, ["env.entry_point=lab:Rig"], False).jobs
    assert (job.config.env.id, job.config.env.family) == (None, None)
    assert "_ppo_lab_Rig_" in job.folder.name


def test_a_variable_picks_the_recipe_and_stays_out_of_the_folders_name(job_of, monkeypatch):
    monkeypatch.setenv("TASK", "Pendulum-v1")
    job = job_of("env.id=${oc.env:TASK}")
    assert job.config == job_of("env=pendulum").config
    assert "Pendulum" not in job.folder.name


def test_a_choice_that_an_experiment_would_overrule_is_refused(refusal):
    files = {"experiment/x.yaml": "env: {id: Acrobot-v1}"}
    assert "x.yaml:1: env.id: it names Acrobot-v1" in refusal("+experiment=x env=pendulum", files)


def test_a_search_cannot_change_the_env(refusal):
    files = {"experiment/x.yaml": "sweep: {search: {space: {env.id: [A-v0, B-v0]}}}"}
    assert "the values of one setup" in refusal("+experiment=x", files)


@pytest.mark.parametrize("content", ["", "\n", "# To do\n", "---\n", "{}"])
def test_an_empty_file_is_not_the_default_run(content):
    Path("x.yaml").write_text(content)
    with pytest.raises(ConfigError, match=r"x\.yaml: the file is empty"):
        Composer(config_folders(), Path("x.yaml"))


def test_an_empty_experiment_is_not_the_default_run(refusal):
    assert "the file is empty" in refusal("+experiment=x", {"experiment/x.yaml": ""})


def test_a_file_that_chooses_in_another_group_is_followed(job_of):
    text = "# @package _global_\ndefaults: [override /algo: trpo]\nenv: {id: Far-v0}"
    assert job_of("env=far launcher=local", {"env/far.yaml": text}).config.algo.name == "trpo"
