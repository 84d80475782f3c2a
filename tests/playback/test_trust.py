"""Whose code a stored run may run, and which module of that name it then gets."""

import importlib
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from running import TINY, train

import drillbook
from drillbook.runner.cli import main
from drillbook.runner.config.yaml_files import read_yaml
from drillbook.runner.launch.provenance import describe_start
from drillbook.runner.user_code.named import code_in

SOURCE = """
import pathlib

import gymnasium
import numpy as np
import torch

from shop_prices import WAGE

pathlib.Path(__file__).with_name("imported").touch()


class Shop(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Box(0, 1, (2,)), gymnasium.spaces.Discrete(2)

    def __init__(self, hours=1, stock=None):
        self.hours = hours

    def reset(self, *, seed=None, options=None):
        return np.zeros(2, np.float32), {}

    def step(self, action):
        return np.zeros(2, np.float32), WAGE * self.hours, True, False, {}


class Encoder(torch.nn.Linear):
    wage = WAGE

    def __init__(self, space):
        super().__init__(space.shape[0], 3)


gymnasium.register("Shop-v0", Shop)
"""
SHOP = ["env=gym", "env.entry_point=shop:Shop", "steps=64", "eval.episodes=1"]
ENCODER = "algo.network.encoder=shop:Encoder"

pytestmark = pytest.mark.filterwarnings("ignore:.*Overriding environment")


def write_project(folder, wage):
    folder.mkdir(exist_ok=True)
    (folder / "shop.py").write_text(SOURCE)
    (folder / "shop_prices.py").write_text(f"WAGE = {wage}\n")
    return folder


def replace_in(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


@pytest.fixture
def go_to(tmp_path, monkeypatch):
    """As if a new process started in that folder."""
    path = list(sys.path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def start_in(folder):
        monkeypatch.chdir(folder)
        sys.path[:] = path
        for name in ("shop", "shop_prices"):
            sys.modules.pop(name, None)
        for file in tmp_path.rglob("imported"):
            file.unlink()

    yield start_in
    start_in(tmp_path)


@pytest.fixture
def become(tmp_path, monkeypatch):
    monkeypatch.delenv("DRILLBOOK_KEY", raising=False)

    def user(name):
        monkeypatch.setenv("HOME", str(tmp_path / name))
        monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / name))

    user("me")
    return user


@pytest.fixture
def trained(tmp_path, go_to, become):
    def run(*keys):
        go_to(write_project(tmp_path / "project", wage=1))
        folder = train("outputs/run", *keys)
        go_to(tmp_path)
        return folder

    return run


def nothing_ran(tmp_path):
    return not any(tmp_path.rglob("imported"))


def test_a_stranger_s_code_runs_only_on_the_user_s_word(trained, become, refusal, scores, tmp_path):
    run = trained(*SHOP, ENCODER)
    become("someone")
    before = {path: path.read_bytes() for path in run.rglob("*") if path.is_file()}
    for command in (["eval", run], ["export", run], ["resume", run, "steps=128"]):
        message = refusal(*command)
        assert "shop:Encoder" in message
        assert "--trust" in message
    assert "not known to be your own" in refusal("train", *TINY, f"init_from={run}")
    with pytest.raises(drillbook.ConfigError, match="trust=True"):
        drillbook.load_policy(run)
    assert nothing_ran(tmp_path)
    assert {path: path.read_bytes() for path in run.rglob("*") if path.is_file()} == before

    assert scores(run, "--trust")["mean_return"] == 1
    assert drillbook.load_policy(run, trust=True).act([0, 0]) in (0, 1)
    assert "--trust" in refusal("eval", run)
    drillbook.resume(run, ["steps=128"], trust=True)
    assert scores(run)["steps"] == 128


def test_starting_from_a_stranger_s_weights_takes_the_user_s_own_code(
    trained, become, go_to, tmp_path
):
    run = trained(*SHOP, ENCODER)
    become("someone")
    go_to(write_project(tmp_path / "other", wage=2))
    train("run", *SHOP, ENCODER, f"init_from={run}")
    assert list(tmp_path.rglob("imported")) == [tmp_path / "other" / "imported"]


def test_a_stranger_s_plain_run_needs_no_trust_and_its_files_are_never_modules(
    trained, become, go_to, scores
):
    run = trained("env=bitflip", "env.wrappers=[FlattenObservation]", "steps=64")
    become("someone")
    replace_in(run / "run.json", json.dumps(str(run.parents[1])), json.dumps(str(run)))
    go_to(run)
    assert scores(".", "--episodes=1")["steps"] == 64
    assert main(["resume", ".", "steps=128"]) == 0
    assert str(run) not in sys.path


def test_a_policy_loads_without_trust_if_only_its_env_is_code(trained, become, tmp_path):
    run = trained(*SHOP)
    become("someone")
    assert drillbook.load_policy(run).act([0, 0]) in (0, 1)
    assert nothing_ran(tmp_path)


def test_own_runs_may_be_copied_moved_and_given_other_values(trained, go_to, scores, tmp_path):
    run = trained(*SHOP, "env.kwargs.hours=2")
    copy = shutil.copytree(run, tmp_path / "copy")
    replace_in(copy / "config.yaml", "hours: 2", "hours: 3")
    write_project(copy, wage=100)
    go_to(copy)
    assert scores(".")["mean_return"] == 3

    moved = run.parents[1].rename(tmp_path / "moved")
    go_to(tmp_path)
    assert scores(moved / "outputs/run")["mean_return"] == 2
    go_to(moved)
    assert main(["resume", "outputs/run", "steps=128"]) == 0
    go_to(tmp_path)
    assert scores(moved / "outputs/run")["steps"] == 128


@pytest.mark.parametrize("file", ["run.json", "code.json", "config.yaml"])
def test_a_folder_that_was_pointed_at_a_module_inside_it(trained, go_to, refusal, tmp_path, file):
    run = write_project(trained(*SHOP), wage=100)
    if file == "config.yaml":
        replace_in(run / file, "shop:Shop", "outputs.run.shop:Shop")
    else:
        replace_in(run / file, json.dumps(str(run.parents[1])), json.dumps(str(run)))
    go_to(run.parents[1])
    assert "--trust" in refusal("eval", run)
    assert "--trust" in refusal("resume", run, "steps=128")
    assert nothing_ran(tmp_path)


def test_without_a_home_a_run_is_one_s_own_until_it_is_copied(
    trained, become, scores, refusal, tmp_path
):
    (tmp_path / "file").touch()
    become("file/home")
    run = trained(*SHOP).rename(tmp_path / "moved")
    assert scores(run)["mean_return"] == 1
    assert "--trust" in refusal("eval", shutil.copytree(run, "copy"))


def test_a_key_from_a_variable_outlives_the_home(trained, become, scores, monkeypatch):
    monkeypatch.setenv("DRILLBOOK_KEY", "the team's key")
    run = trained(*SHOP)
    become("another container")
    assert scores(run)["mean_return"] == 1
    assert "the team's key" not in (run / "code.json").read_text()


def test_a_run_of_format_1_is_one_s_own_where_it_was_written(trained, scores, refusal):
    run = trained(*SHOP)
    (run / "code.json").unlink()
    assert "--trust" in refusal("eval", run)
    info = json.loads((run / "run.json").read_text())
    info |= {"format": 1, "started": (run / "config.yaml").stat().st_ctime}
    (run / "run.json").write_text(json.dumps(info))
    assert scores(run)["mean_return"] == 1
    # How a copy looks, whose files are younger than the run.
    (run / "run.json").write_text(json.dumps(info | {"started": info["started"] - 60}))
    assert "--trust" in refusal("eval", run)
    (run / "run.json").write_text(json.dumps(info))
    replace_in(run / "config.yaml", "shop:Shop", "outputs.run.shop:Shop")
    assert "--trust" in refusal("eval", run)


def test_a_copy_of_format_1_is_one_s_own_in_the_project_whose_code_it_names(
    trained, go_to, scores, refusal, tmp_path
):
    run = shutil.copytree(trained(*SHOP), tmp_path / "copy")
    (run / "code.json").unlink()
    replace_in(run / "run.json", '"format": 2', '"format": 1')
    info = json.loads((run / "run.json").read_text())
    (run / "run.json").write_text(json.dumps(info | {"resumes": [{"steps": 64, "started": 0}]}))
    assert "--trust" in refusal("eval", run)
    go_to(tmp_path / "project")
    assert scores(run)["mean_return"] == 1
    replace_in(run / "config.yaml", "shop:Shop", "shop:pathlib")
    assert "--trust" in refusal("eval", run)


def test_an_edited_encoder_gives_another_identity(trained, go_to, tmp_path):
    run = trained(
        "env=bitflip", "steps=64", "env.wrappers=[FlattenObservation]", "env.kwargs.bits=2", ENCODER
    )
    go_to(write_project(tmp_path / "project", wage=5))
    drillbook.resume(run, ["steps=128"])
    info = json.loads((run / "run.json").read_text())
    assert info["identity"]["env_code"] is None
    assert info["identity"]["algo_code"] != info["resumes"][0]["identity"]["algo_code"]


def test_sweeps(go_to, become, refusal, tmp_path):
    go_to(write_project(tmp_path / "project", wage=1))
    sweep = drillbook.train(["-m", *TINY, *SHOP, "hydra.sweep.dir=sweep"]).run_dir
    go_to(write_project(tmp_path / "other", wage=2))
    assert main(["resume", str(sweep)]) == 0
    assert not Path("imported").exists()

    go_to(tmp_path)
    planted = shutil.copytree(sweep / "0", sweep / "1")
    replace_in(planted / "config.yaml", "shop:Shop", "os:system")
    assert "os:system" in refusal("resume", sweep)
    replace_in(sweep / "sweep.json", '"overrides": []', '"overrides": ["launcher.mpiexec=sh"]')
    assert "launcher.mpiexec=sh" in refusal("resume", sweep)
    become("someone")
    assert "shop:Shop" in refusal("resume", sweep)
    assert nothing_ran(tmp_path)


@pytest.mark.parametrize(
    "document",
    [
        {"env": {"entry_point": "os:system", "kwargs": {"command": "true"}}},
        {"env": {"entry_point": "drillbook.envs.tasks.pathfinding.movingai:Path"}},
        {"env": {"entry_point": b"os:system"}},
        {"env": {"id": "module:Id-v0"}},
        {"env": {"id": "${oc.env:NAME,CartPole-v1}"}},
        {"env": {"id": "module", "library": "PettingZoo"}},
        {"env": {"id": "GymV26Environment-v0", "kwargs": {"env_id": "module:Id-v0"}}},
        {"env": {"wrappers": ["ClipAction", {"_target_": "gymnasium.wrappers:RecordVideo"}]}},
        {"env": {"wrappers": ["module.Wrapper"]}},
        {"algo": {"name": "module.Learner"}},
        {"algo": {"name": "mine", "entry_point": "module:Learner"}},
        {"algo": {"network": {"encoder": {"_target_": "module"}}}},
        {"algo": {"network": {"actor": "module"}}},
        {"algo": {"network": {"critic": {"_target_": "module:Critic"}}}},
        {"algo": {"components": ["rnd", "module.Bonus"]}},
        {"algo": {"components": [{"_target_": "rnd", "encoder": "module:Encoder"}]}},
        {"algo": {"network": "${x}"}, "x": {"encoder": "module:Encoder"}},
        {"algo": {"demonstrations": {"allow_pickle": "yes"}}},
        {"launcher": "${oc.decode:${oc.env:UNSET,'{mpiexec: sh}'}}"},
        {"launcher": {"mpiexec_args": ["-launcher-exec", "sh"]}},
        {"launcher": {"hostfile": "hosts"}},
        {"callbacks": [{"_target_": "module:Callback"}]},
        {"callbacks[0]": "module.Callback"},
    ],
)
def test_every_way_to_name_code_is_seen(document):
    assert code_in(document)


def test_a_built_in_component_is_no_code():
    assert not code_in({"algo": {"components": ["rnd", {"_target_": "rnd", "scale": 1}]}})


def test_a_pickle_is_trusted_with_its_file():
    def code(file):
        return code_in({"algo": {"demonstrations": {"file": file, "allow_pickle": True}}})

    assert code("theirs.npz") - code("mine.npz")


def test_a_checkout_inside_a_stored_folder_is_not_asked_for_its_status():
    identity = ["-c", "user.name=a", "-c", "user.email=a@example.org"]
    for arguments in (["init"], ["commit", "--allow-empty", "-m", "First"]):
        subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)
    assert describe_start([])["git"]["clean"]
    Path("run.json").touch()
    assert describe_start([])["git"] is None


def test_no_preset_counts_as_code():
    presets = list(Path(drillbook.__file__).parent.glob("conf/[ael]*/*.yaml"))
    assert len(presets) > 50
    for file in presets:
        group, values = file.parent.name, read_yaml(file)
        assert not code_in(values if group == "experiment" else {group: values}), file


@pytest.mark.parametrize("env", ["env.entry_point=shop:Shop", "env.id=shop:Shop-v0"])
def test_the_run_s_own_module_is_scored_and_not_a_namesake(trained, go_to, scores, tmp_path, env):
    run = trained("env=gym", env, "steps=64", ENCODER)
    go_to(write_project(tmp_path / "other", wage=2))
    assert scores(run)["mean_return"] == 1
    assert not Path("imported").exists()

    sys.path.insert(0, str(Path.cwd()))
    namesake = importlib.import_module("shop")
    assert namesake.WAGE == 2
    assert scores(run)["mean_return"] == 1
    layers = drillbook.load_policy(run).modules()
    assert {each.wage for each in layers if hasattr(each, "wage")} == {1}
    assert sys.modules["shop"] is namesake


def test_a_namesake_stands_in_for_lost_code_only_when_asked(
    trained, go_to, scores, refusal, tmp_path
):
    run = trained(*SHOP).rename(tmp_path / "run")
    shutil.rmtree(tmp_path / "project")
    go_to(write_project(tmp_path / "other", wage=2))
    assert "is no longer in" in refusal("eval", run)
    assert scores(run, "env.entry_point=shop:Shop")["mean_return"] == 2
    result = scores(run, "--trust")
    assert (result["mean_return"], result["env_code_changed"]) == (2, True)


def test_scores_say_when_the_code_has_changed(trained, go_to, scores, tmp_path, capfd):
    run = trained(*SHOP)
    replace_in(tmp_path / "project/shop.py", "class Shop", "# A remark.\nclass Shop")
    assert "env_code_changed" not in scores(run)
    go_to(write_project(tmp_path / "project", wage=5))
    assert scores(run)["env_code_changed"]
    assert main(["eval", str(run)]) == 0
    assert "These scores are of other code" in capfd.readouterr().out

    drillbook.resume(run, ["steps=128"])
    assert "env_code_changed" not in scores(run)
    assert scores(run, "--checkpoint=64")["env_code_changed"]


def test_scores_say_when_a_network_s_code_has_changed(trained, go_to, scores, tmp_path):
    run = trained(ENCODER, "steps=64", "eval.episodes=1")
    assert "algo_code_changed" not in scores(run)
    go_to(write_project(tmp_path / "project", wage=5))
    assert [key for key in scores(run) if key.endswith("changed")] == ["algo_code_changed"]


def test_scores_say_when_a_file_or_a_variable_has_changed(trained, scores, tmp_path, monkeypatch):
    stock = tmp_path / "stock.csv"
    stock.write_text("7")
    monkeypatch.setenv("HOURS", "1234.5")
    run = trained(
        *SHOP, f"env.kwargs.stock={stock}", "env.kwargs.hours='${oc.decode:${oc.env:HOURS}}'"
    )
    assert "1234.5" not in json.dumps(json.loads((run / "run.json").read_text())["identity"])
    assert "inputs_changed" not in scores(run)
    stock.write_text("8")
    monkeypatch.setenv("HOURS", "2")
    assert scores(run)["inputs_changed"] == ["env.kwargs.hours", "env.kwargs.stock"]
    assert scores(run, "env.kwargs.hours=3")["inputs_changed"] == ["env.kwargs.stock"]
