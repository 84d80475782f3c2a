from pathlib import Path

import pytest

from drillbook.runner.config.compose import Composer
from drillbook.runner.config.folders import config_folders
from drillbook.runner.planning.jobs import make_plan
from drillbook.runner.storage.config_file import read_config_file
from drillbook.runner.storage.run_folder import RunFolder


def test_each_layer_outranks_the_one_before(job_of):
    keys = ["epochs", "batch_size", "minibatch_size", "clip"]

    def setting(value, count):
        return "algo:\n" + "".join(f"  {key}: {value}\n" for key in keys[:count])

    files = {
        "env/mine.yaml": "id: Mine-v0\nfamily: ours",
        "recipe/ppo/ours.yaml": setting(40, 4),
        "recipe/ppo/mine.yaml": setting(30, 3),
        "experiment/x.yaml": "defaults: [override /env: mine]\n" + setting(200, 2),
    }
    algo = job_of("algo.epochs=1 +experiment=x", files).config.algo
    assert [getattr(algo, key) for key in keys] == [1, 200, 30, 40]
    assert algo.gamma == 0.99


def test_the_command_line_chooses_over_an_experiment_and_the_recipe_follows(job_of):
    files = {"experiment/x.yaml": "defaults: [override /env: hopper]\nseed: 4"}
    config = job_of("+experiment=x env=pendulum", files).config
    assert (config.env.id, config.seed) == ("Pendulum-v1", 4)
    assert config.algo == job_of("env=pendulum").config.algo


@pytest.mark.parametrize("off", ["false", "no", "0"])
def test_recipes_can_be_turned_off(job_of, off):
    assert job_of(f"use_recipes={off}").config.num_envs == 1 < job_of().config.num_envs


def test_a_file_builds_on_another_and_an_empty_section_erases_nothing(job_of):
    files = {
        "env/heavy.yml": "defaults: [hopper, _self_]\nkwargs: {mass: 2}",
        "experiment/x.yaml": "defaults: [override /env: heavy]\nenv:\n  # id: Other-v0\nalgo:\n",
    }
    env = job_of("+experiment=x", files).config.env
    assert (env.id, env.family, env.kwargs) == ("Hopper-v5", "mujoco", {"mass": 2})


def test_hydras_keys_in_one_experiment_stay_out_of_the_next(tmp_path):
    (tmp_path / "conf/experiment").mkdir(parents=True)
    (tmp_path / "conf/experiment/x.yaml").write_text("hydra: {run: {dir: there}}")
    composer = Composer(config_folders())
    folders = [composer.compose(lines).hydra["run"]["dir"] for lines in (["+experiment=x"], [])]
    assert folders[0] == "there" != folders[1]


def test_an_experiment_may_be_named_by_a_number(job_of):
    assert job_of("+experiment=2024", {"experiment/2024.yaml": "seed: 7"}).config.seed == 7


def test_a_choice_may_be_in_any_letter_case(job_of):
    config = job_of("algo=TRPO env=CartPole device=CPU compile=Auto wandb.mode=Disabled").config
    assert (config.algo.name, config.device, config.compile) == ("trpo", "cpu", "auto")


@pytest.mark.parametrize("steps", ["1e6", "1_000_000", "1.0E+6"])
def test_numbers_as_people_write_them(job_of, steps):
    exact = "use_recipes=false algo.batch_size=1000"
    assert job_of(f"{exact} steps={steps}").config.steps == 1_000_000
    saved = f"\ufeff# A comment\r\nsteps: {steps}\r\n"
    assert job_of(f"{exact} +experiment=x", {"experiment/x.yml": saved}).config.steps == 1_000_000


def test_a_budget_is_rounded_to_whole_batches_and_that_is_said(job_of):
    job = job_of("use_recipes=false steps=100 algo.batch_size=64")
    assert job.config.steps == job.document["steps"] == 128
    assert "from 100 to 128" in job.notes[0]


def test_a_variable_is_used_and_stays_a_reference(job_of, monkeypatch):
    monkeypatch.setenv("TOKEN", "1234")
    job = job_of(
        "env.kwargs.a=${oc.env:TOKEN} env.kwargs.b=${env.kwargs.a} "
        "env.kwargs.c='${oc.decode:${oc.env:TOKEN}}'"
    )
    assert job.config.env.kwargs == {"a": "1234", "b": "1234", "c": 1234}
    assert "1234" not in str(job.document)


def test_a_reference_reaches_a_default(job_of):
    assert job_of("use_recipes=false wandb.group=g${algo.gamma}").config.wandb.group == "g0.99"


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("algo.gama=0.9", "algo.gama: there is no such key for ppo. Did you mean algo.gamma?"),
        ("+algo.gama=0.9", "Did you mean algo.gamma?"),
        ("++algo.gama=0.9", "Did you mean algo.gamma?"),
        ("gamma=0.9", "Did you mean algo.gamma?"),
        ("algo.network.hiden=[8]", "Did you mean algo.network.hidden?"),
        ("algo=trpo algo.clip=0.1", "no such key for trpo"),
        ("env.gravity=3", "env.kwargs.gravity"),
        ("algo=trop", "Did you mean trpo?"),
        ("env=hoper", "Did you mean hopper?"),
        ("env=Hopper-v5", "write env.id=Hopper-v5"),
        ("+experiment=ppo_mujoco_clasic", "Did you mean ppo_mujoco_classic?"),
        ("algo.gamma=1.5", "algo.gamma: 1.5 is not valid. It should be less than or equal to 1"),
        ("algo.lr=-1", "algo.lr: -1 is not valid. It should be greater than 0"),
        ("algo.lr=nan", "algo.lr: nan is not valid"),
        ("algo.lr=true", "algo.lr: true is not valid. It should be a number"),
        ("launcher.num_cpu=0", "launcher.num_cpu: 0 is not valid"),
        ("steps=1.5", "steps: 1.5 is not valid"),
        ("device=tpu", "auto, cpu, cuda"),
        ("algo.network.hidden=[8,0]", "algo.network.hidden.1: 0 is not valid"),
        ("algo.batch_size=8 algo.minibatch_size=16", "algo.minibatch_size: 16 is more than"),
        ("eval=3", "eval: it is a section"),
        ("env=gym", "env.id: no env is named"),
        ("seed=${oc.env:NOT_SET_ANYWHERE}", "seed: Environment variable 'NOT_SET_ANYWHERE'"),
        ("seed=${sed}", "seed: Interpolation key 'sed' not found"),
        ("seed=${seed}", "seed: it refers to itself"),
        ("seed", "key=value"),
        ("hydra.run.dri=x", "hydra.run.dri"),
        ("hydra.searchpath=[pkg://os]", "--config-dir"),
    ],
)
def test_a_bad_override_is_explained(refusal, overrides, message):
    assert message in refusal(overrides)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed: 1\nalgo:\n  gama: 0.9", "3: algo.gama: there is no such key"),
        ("algo:\n  network:\n    hidden:\n      - 8\n      - 0", "5: algo.network.hidden.1: 0 is"),
        ("seed: 1\nalgo.lr: 0.1", "2: algo.lr: there is no such key. In a file"),
        ("seed: 1\nalgo: trpo", "2: algo: it is a section, and cannot be trpo. In a file"),
        ("seed: 1\nnum_envs: yes", "2: num_envs: yes is not valid"),
        ("seed: ???", "1: seed: it is left open"),
        ("seed: 1\n5: x", "2: 5: there is no such key"),
        (
            "\ndefaults: [override /algo: PPO]",
            "2: defaults: there is no algo/PPO. Did you mean ppo?",
        ),
        ("defaults: [algo: trpo]", "Write `override /algo: trpo`"),
        ("defaults: [x]", "1: defaults: the file builds on itself"),
        ("defaults: trpo", "1: defaults: "),
        ("defaults: [5]", "1: defaults: "),
        ("defaults: [{a: b, c: d}]", "1: defaults: "),
        ("hydra:\n  searchpath: [pkg://os]", "2: hydra.searchpath"),
    ],
)
def test_a_bad_experiment_is_explained_with_its_line(refusal, text, message):
    error = refusal("+experiment=x", {"experiment/x.yaml": text})
    assert "conf/experiment/x.yaml:" in error
    assert message in error


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("env/hopper.yaml", "would be shadowed by"),
        ("env/Hopper.yml", "would be shadowed by"),
        ("config.yaml", "would be shadowed by"),
        ("recipe/ppo/cartpole.yaml", "would be shadowed by"),
        ("recipe/ppo/hoper.yaml", "never be used: no env or family is called hoper. Did you mean"),
        ("recipe/trop/hopper.yaml", "Did you mean trpo?"),
        ("recipe/hopper.yaml", "recipe/<algo>/<env or family>.yaml"),
        ("recipes/ppo/hopper.yaml", "would be skipped. Call it recipe."),
        ("envs/mine.yaml", "would be skipped. Call it env."),
        ("recipe/ppo/hopper.YAML", "End its name in .yaml"),
        ("experiment/my run.yaml", "cannot be chosen"),
    ],
)
def test_a_file_that_would_be_ignored_is_an_error(refusal, name, message):
    assert message in refusal("", {name: "seed: 1"})


def test_references_that_multiply_are_refused_before_they_expand(refusal):
    def doubling(form):
        keys = "".join(f"    k{n + 1}: {form.replace('N', str(n))}\n" for n in range(25))
        return {"experiment/x.yaml": f"env:\n  kwargs:\n    k0: x\n{keys}"}

    for form in ("${env.kwargs.kN}${env.kwargs[kN]}", "['${..kN}', '${ ..kN }']"):
        assert "may expand to at most" in refusal("+experiment=x", doubling(form))
    for form in ("${oc.select:.kN}${oc.select:.kN}", "${env.${.kN}}"):
        assert "spell its key out" in refusal("+experiment=x", doubling(form))


def test_a_run_s_config_passes_on_neither_its_overwrite_nor_its_threads_to_other_ranks(job_of):
    def again(*overrides):
        composer = Composer(config_folders(), Path("run/config.yaml"), read_config_file)
        return make_plan(composer, overrides, multirun=False).jobs[0].config

    with RunFolder("run").create(job_of("overwrite=true launcher.threads=97").document, {}, True):
        assert (again().overwrite, again().launcher.threads) == (False, 97)
        assert again("overwrite=true").overwrite
        assert again("launcher.num_cpu=2").launcher == job_of("launcher.num_cpu=2").config.launcher


def test_a_recipes_first_noise_does_not_replace_a_trained_one(job_of):
    def log_std(overrides):
        return job_of(f"env=hopper {overrides}").config.algo.network.log_std

    assert (log_std(""), log_std("init_from=old")) == (-0.3, None)
    assert log_std("init_from=old algo.network.log_std=-2") == -2
