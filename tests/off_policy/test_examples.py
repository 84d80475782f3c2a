import importlib
import shutil

import configs
import numpy as np
import pytest
import replay_toys
import torch
from running import ROOT, assert_same_run, info, rows
from stepping import learner_with, open_envs

import drillbook


@pytest.fixture(autouse=True)
def examples(in_empty_folder, monkeypatch):
    for name in ("tqc.py", "count_bonus.py"):
        shutil.copy(ROOT / "examples" / name, ".")
    monkeypatch.syspath_prepend(".")


def test_the_quantile_loss_is_least_at_the_quantiles():
    loss = importlib.import_module("tqc").quantile_huber_loss
    targets = torch.linspace(0, 1000, 1001)[None]
    quantiles = torch.tensor([[[125.0, 375, 625, 875]]], requires_grad=True)
    (gradient,) = torch.autograd.grad(loss(quantiles, targets).sum(), quantiles)
    assert gradient.abs().max() < 1e-3
    # At the level ½, errors of 0.5 and −3 cost ½ × 0.125 and ½ × 2.5.
    assert loss(torch.zeros(1, 1, 1), torch.tensor([[0.5, -3]])).item() == (0.0625 + 1.25) / 2


def test_tqc_solves_pendulum_with_sac_s_recipe_and_is_compiled(caplog):
    config = ["algo.name=tqc:TQC", "env=pendulum", "compile=true", "steps=8000", "seed=1"]
    config += ["algo.quantiles=6", "algo.dropped=1", "algo.batch_size=64", "eval.final=true"]
    folder = drillbook.train([*config, "wandb.mode=disabled", "launcher.threads=1"]).run_dir
    assert info(folder)["compiled"]
    assert "runs eagerly" not in caplog.text
    assert rows(folder)[-1]["eval/return"] > -250


def test_tqc_resumes_exactly_with_priorities_and_a_component():
    config = ["algo.name=tqc:TQC", "env=pendulum", "algo.replay.priority=0.5"]
    folder = replay_toys.train("run", *config, "algo.components=[rnd]", *configs.SAVE_ALL)
    drillbook.resume(folder, checkpoint=128)
    assert_same_run(folder, folder / "superseded" / "1")


def test_the_count_bonus_falls_with_the_root_of_the_visits():
    with open_envs(id="Pendulum-v1") as envs:
        learner = learner_with(envs, "sac", components=["count_bonus:CountBonus"])
    (bonus,) = learner.components.values()
    places = torch.tensor([[1.0, 0, 7], [-1, 0, -7], [0, 1, 0]])
    assert bonus.update({"next_observations": places[[0] * 4 + [1] * 16]}, 0) == {"cells_seen": 2}
    rewards = bonus.rewards({"next_observations": places, "rewards": torch.ones(3)})
    assert rewards.numpy() == pytest.approx(1 + 1 / np.sqrt([4, 16, 1]))


@pytest.mark.parametrize("algo", ["acktr", "td3"])
def test_the_counts_outlast_a_resume(algo):
    component = "algo.components=[count_bonus:CountBonus]"
    folder = configs.train("run", algo, component, *configs.SAVE_ALL)
    assert rows(folder)[-1]["train/cells_seen"] > 1
    drillbook.resume(folder, checkpoint=128)
    assert_same_run(folder, folder / "superseded" / "1")
