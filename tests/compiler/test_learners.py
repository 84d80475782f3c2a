"""Every algorithm against its eager self."""

import subprocess
import sys
from pathlib import Path

import pytest
import torch
from configs import CONFIGS, SAVE_ALL, middle, train
from jobs import MPICH
from running import TINY, assert_same_run, command, info, rows, weights

import drillbook
from drillbook.algos.backend.compiler.program import Program
from drillbook.envs.factory import probe_spaces
from drillbook.runner.config.compose import Composer
from drillbook.runner.config.folders import config_folders
from drillbook.runner.planning.jobs import make_plan
from drillbook.runner.training.hardware import choose


@pytest.fixture
def programs(monkeypatch):
    built, build = [], Program.__init__
    monkeypatch.setattr(
        Program, "__init__", lambda *given: (build(*given), built.append(given[0]))[0]
    )
    return built


def assert_close_runs(compiled, eager):
    assert (info(compiled)["compiled"], info(eager)["compiled"]) == (True, False)
    torch.testing.assert_close(weights(compiled), weights(eager), atol=2e-4, rtol=1e-4)
    for found, expected in zip(rows(compiled), rows(eager), strict=True):
        learned = {key: value for key, value in expected.items() if key.startswith("train/")}
        assert {k: found[k] for k in learned} == pytest.approx(learned, rel=2e-3, abs=1e-4)


@pytest.mark.parametrize("algo", CONFIGS)
def test_on_one_rank_and_across_a_resume(algo, caplog, programs):
    compiled = train("compiled", algo, "compile=true", *SAVE_ALL)
    assert len(programs) >= 2
    assert [name for each in programs for name in each.torch_calls] == []
    assert_close_runs(compiled, train("eager", algo, "compile=false"))
    drillbook.resume(compiled, checkpoint=middle(compiled))
    assert_same_run(compiled, compiled / "superseded" / "1")
    assert "eagerly" not in caplog.text


def test_on_two_ranks():
    program = [MPICH, "-n", "2", sys.executable, "-m", "compiled_in_one_world"]
    assert "eagerly" not in subprocess.check_output(program, stderr=subprocess.STDOUT, text=True)
    seen = [Path(f"weights-of-rank-{rank}").read_text().split() for rank in range(2)]
    assert seen[0] == seen[1]
    for algo in CONFIGS:
        assert_close_runs(algo, f"eager-{algo}")
        assert_same_run(algo, Path(algo, "superseded", "1"))


PENDULUM, OWN = "env=pendulum", "env=gym env.entry_point="
VARIANTS = [
    f"{PENDULUM} algo.value_clip=0.1 algo.desired_kl=0.01 algo.network.activation=silu",
    f"{PENDULUM} algo=trpo algo.actions.spread=state algo.actions.mean_sigmoid=2 "
    "algo.cg_iterations=4",
    f"{PENDULUM} algo=trpo algo.actions.distribution=beta algo.network.activation=elu",
    f"{PENDULUM} algo.actions.distribution=levels algo.network.noisy=true",
    f"{PENDULUM} algo=trpo algo.actions.distribution=bernoulli algo.network.memory=lstm "
    "algo.sequence_length=4",
    "algo=a2c algo.network.shared=true algo.prediction_coef=1",
    f"{OWN}option_toys:Mixed algo=trpo",
    f"{OWN}toys:BrightSide algo.network.encoder=cnn_tiny steps=128",
    "env=minigrid_empty algo.network.encoder=cnn_grid steps=128",
    "env=gym env.id=Taxi-v4 env.wrappers=[ActionMask]",
    "env=gym env.id=CartPole-v1 env.batched=true algo=trpo algo.fisher_stride=1",
]


@pytest.mark.parametrize("variant", VARIANTS)
def test_heads_and_networks(variant, caplog):
    compiled, eager = (
        drillbook.train([*TINY, *variant.split(), f"compile={each}", f"hydra.run.dir={each}"])
        for each in ("true", "false")
    )
    assert_close_runs(compiled.run_dir, eager.run_dir)
    assert "eagerly" not in caplog.text


def test_an_edit_two_calls_deep_shows_in_the_next_run_without_a_cpp_compiler():
    Path("outer.py").write_text(
        "import middle, torch\n"
        "class Encoder(torch.nn.Linear):\n"
        "    def __init__(self, space): super().__init__(4, 8)\n"
        "    def forward(self, x): return middle.activate(super().forward(x))\n"
    )
    Path("middle.py").write_text("import inner\ndef activate(x): return inner.bend(x)\n")
    keys = [*TINY, "algo.network.encoder=outer:Encoder"]
    bare = {"PATH": "", "DRILLBOOK_KEY": "tests", "PYTHONDONTWRITEBYTECODE": "1"}
    for name in ("tanh", "sigmoid"):
        Path("inner.py").write_text(f"def bend(x): return x.{name}()\n")
        done = command("train", *keys, "compile=true", f"hydra.run.dir={name}", env=bare)
        assert (done.returncode, "eagerly" in done.stderr) == (0, False), done.stderr
    eager = drillbook.train([*keys, "compile=false", "hydra.run.dir=eager"]).run_dir
    assert_close_runs("sigmoid", eager)
    assert (weights("tanh") - weights("sigmoid")).abs().max() > 1e-3


@pytest.mark.parametrize(
    ("overrides", "compiles"),
    [
        ("env=gym env.id=Acrobot-v1 use_recipes=false steps=10000", True),
        ("env=gym env.id=Acrobot-v1 steps=2048", False),
        ("algo=sac env=pendulum use_recipes=false steps=2000", True),
        ("env=gym env.id=Acrobot-v1 seconds=2", False),
        ("env=acrobot algo.network.hidden=[2048] launcher.threads=2", True),
        ("env=acrobot algo.network.hidden=[2048] launcher.threads=16", False),
    ],
)
def test_auto_compiles_where_that_pays(overrides, compiles):
    plan = make_plan(Composer(config_folders()), [*overrides.split(), "device=cpu"], False)
    config = plan.jobs[0].config
    assert choose(config, probe_spaces(config.env), {}).compiled == compiles
