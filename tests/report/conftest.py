import json

import pytest
import yaml
from omegaconf import OmegaConf

from drillbook.runner.report.env_figures import EnvFigures
from drillbook.runner.report.plots import pens_for
from drillbook.runner.report.runs import find_runs
from drillbook.runner.report.summary import summarise
from drillbook.runner.storage.checkpoints import FORMAT


@pytest.fixture
def sweep(tmp_path):
    (tmp_path / "sweep").mkdir()
    return tmp_path / "sweep"


@pytest.fixture
def write_run(sweep):
    """Writes a run that logs `returns` 100 steps and 2 seconds apart, after a row without one."""

    def write(returns, overrides=None, status="finished", evaluation=None, **info):
        folder = sweep / f"{len(list(sweep.iterdir())):02}"
        folder.mkdir()
        config = OmegaConf.create(
            {
                "seed": int(folder.name),
                "algo": {"name": "ppo", "lr": 0.1},
                "env": {"family": "toy", "id": "Toy-v0", "kwargs": {}, "wrappers": []},
                "launcher": {"num_cpu": 1},
            }
        )
        for key, value in (overrides or {}).items():
            OmegaConf.update(config, key, value)
        rows = [{"steps": 50, "time": 1}] + [
            {"steps": 100 * row, "time": 2 * row, "episode/return": value}
            | {"time/envs": 0.25, "time/learning": 0.75}
            for row, value in enumerate(returns, start=1)
        ]
        if evaluation is not None:
            rows[-1]["eval/return"] = evaluation
        info |= {"format": FORMAT, "status": status, "steps": rows[-1]["steps"]}
        (folder / "config.yaml").write_text(yaml.safe_dump(OmegaConf.to_container(config)))
        (folder / "run.json").write_text(json.dumps(info))
        (folder / "metrics.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        return folder

    return write


@pytest.fixture
def write_monitor(sweep):
    def write(name, rows, env_id="Toy-v0"):
        path = sweep / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#{json.dumps({'t_start': 5, 'env_id': env_id})}\nr,l,t\n{rows}\n")
        return path

    return write


@pytest.fixture
def report_of(sweep):
    return lambda *paths: summarise(*find_runs(paths or [sweep]))


@pytest.fixture
def write_rows(write_run):
    """Writes a run that logs just these rows."""

    def write(rows, overrides=None, **info):
        folder = write_run([], overrides, **info)
        (folder / "metrics.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        info = json.loads((folder / "run.json").read_text()) | {"steps": rows[-1]["steps"]}
        (folder / "run.json").write_text(json.dumps(info))
        return folder

    return write


@pytest.fixture
def write_baseline(write_rows):
    def write(name, score, overrides=None):
        row = {"steps": 0, "time": 0, "eval/return": score, "eval/length": 7}
        return write_rows([row], {"algo.name": name} | (overrides or {}))

    return write


@pytest.fixture
def figures_of():
    """The first env's figures, by the ends of their names."""

    def draw(report):
        env = report.envs[0]
        pens = pens_for([setting.method for setting in env.settings], [])
        return {name: figure for name, _, figure in EnvFigures(env, pens, 3.25)}

    return draw
