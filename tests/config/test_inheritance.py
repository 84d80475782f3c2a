from dataclasses import asdict

import pytest

from drillbook import register_algo
from drillbook.runner.cli import main
from drillbook.runner.config.registry import REGISTERED

PARENT = {
    "env/mine.yaml": "id: Mine-v0\nfamily: kin",
    "recipe/ppo/kin.yaml": "num_envs: 2\nalgo:\n  gamma: 0.5",
    "recipe/ppo/mine.yaml": (
        "algo:\n  lr: 0.1\n  epochs: 3\n  network:\n    hidden: [3]\n    activation: relu\n"
        "env:\n  kwargs:\n    a: 1\n    b: 1"
    ),
}
CHILD_OF_PPO = "defaults: [ppo, _self_]\n"


@pytest.fixture(autouse=True)
def registered():
    register_algo("plain", "variants:Plain")
    register_algo("tuned", "variants:Tuned")
    yield
    del REGISTERED["plain"], REGISTERED["tuned"]


def settings(job):
    config = asdict(job.config)
    return config | {"algo": config["algo"] | {"name": None, "entry_point": None}}


@pytest.mark.parametrize(
    ("choice", "file"),
    [
        ("algo.name=variants:Plain", "name: ppo"),
        ("algo=plain", "name: ppo"),
        ("algo=own", "name: variants:Plain"),
        ("algo=own", "name: own\nentry_point: variants:Plain"),
        ("algo=own", CHILD_OF_PPO),
        ("algo=own", CHILD_OF_PPO + "name: variants:Plain"),
    ],
)
def test_a_variant_that_changes_nothing_has_its_parent_s_settings(job_of, choice, file):
    files = {"algo/own.yaml": file}
    variant = job_of(f"{choice} env=halfcheetah", files)
    assert variant.config.algo.gamma == 0.98
    assert settings(variant) == settings(job_of("algo=ppo env=halfcheetah", files))


def test_a_variant_s_file_and_recipes_outrank_its_parent_s_recipes(job_of):
    own = {
        "algo/own.yaml": CHILD_OF_PPO + "lr: 0.2\nclip: 0.3",
        "recipe/own/kin.yaml": "algo:\n  epochs: 4\n  clip: 0.4",
    }
    algo = job_of("algo=own env=mine", PARENT | own).config.algo
    assert (algo.gamma, algo.lr, algo.epochs, algo.clip) == (0.5, 0.2, 4, 0.4)


@pytest.mark.parametrize("choice", ["algo=tuned", "algo.name=variants:Grandchild"])
def test_a_config_class_outranks_its_parent_s_recipes(job_of, choice):
    default = job_of("use_recipes=false").config.algo.lr
    own = {"recipe/tuned/mine.yaml": "algo:\n  bonus: 2"}
    algo = job_of(f"{choice} env=mine", PARENT | own).config.algo
    assert (algo.lr, algo.network.hidden) == (default, [7])
    assert (algo.epochs, algo.network.activation, algo.bonus) == (3, "relu", 2)


def test_a_derived_env_gets_its_parent_s_recipes_below_its_own_values(job_of):
    own = {
        "env/harder.yaml": "defaults: [mine, _self_]\nkwargs:\n  a: 2",
        "recipe/ppo/harder.yaml": "algo:\n  epochs: 4",
    }
    config = job_of("env=harder", PARENT | own).config
    assert (config.algo.gamma, config.algo.lr, config.algo.epochs) == (0.5, 0.1, 4)
    assert config.env.kwargs == {"a": 2, "b": 1}


@pytest.mark.parametrize(
    ("more", "file"),
    [("", "name: ppo"), ("", CHILD_OF_PPO + "name: trpo"), ("use_recipes=false", CHILD_OF_PPO)],
)
def test_what_inherits_no_recipes(job_of, more, file):
    job = job_of(f"algo=own env=mine {more}", PARENT | {"algo/own.yaml": file})
    recipes = {each.name for each in job.composition.layers if each.name.startswith("recipe/")}
    assert recipes == (set() if more else {f"recipe/{job.config.algo.name}/general"})


def test_a_small_batch_lowers_the_envs_only_where_it_is_shared_among_them(job_of):
    on, off = (job_of(f"algo={each} env=acrobot algo.batch_size=64") for each in ("ppo", "dqn"))
    assert (on.config.num_envs, off.config.num_envs) == (1, 8)


def test_plan_names_the_file_or_the_class_behind_each_value(job_of, capsys):
    job_of(files=PARENT | {"algo/own.yaml": "name: variants:Tuned\nepochs: 2"})
    assert main(["plan", "algo=own", "env=mine"]) == 0
    rows = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["algo.gamma", "0.5", "conf/recipe/ppo/kin.yaml:3"] in rows
    assert ["algo.network.hidden", "[7]", "variants:TunedConfig"] in rows
    assert ["algo.epochs", "2", "conf/algo/own.yaml:2"] in rows


def test_a_recipe_cannot_choose_a_group(refusal):
    files = {"recipe/ppo/acrobot.yaml": "defaults:\n  - override /launcher: local"}
    assert "acrobot.yaml: a recipe only sets a run's values" in refusal("env=acrobot", files)
