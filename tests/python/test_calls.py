import functools
import threading
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from running import TINY, assert_same_run, contents, info, rows

import drillbook
from drillbook.runner.cli import main
from drillbook.runner.config.mappings import mapping_lines
from drillbook.runner.config.overrides import apply_values, parse_overrides
from drillbook.runner.report.grouping import by_env
from drillbook.runner.report.runs import find_runs
from drillbook.runner.user_code.fingerprints import fingerprint
from drillbook.runner.user_code.labels import label_of

CELL = """
import gymnasium, numpy as np
PAY = 1.0

class Walk(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(-50, 50, (2,))
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, length=5):
        self.length = length

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.np_random.random(2, np.float32), {}

    def step(self, action):
        self.steps += 1
        seen = self.np_random.random(2, np.float32)
        return seen, PAY * (action in {1, 7}), self.steps == self.length, False, {}
"""


def defined(cell=CELL):
    """As a notebook's cell does: no other process can import it."""
    variables = {"__name__": "__main__"}
    exec(cell, variables)
    return variables["Walk"]


def train(folder, env, *overrides):
    return drillbook.train([*TINY, *overrides], env=env, overrides={"hydra.run.dir": Path(folder)})


def test_a_mapping_trains_and_the_result_has_the_policy_and_the_metrics():
    walk = defined()
    config = {
        "algo": "a2c",
        "steps": 1e2,
        "seed": np.int64(3),
        "use_recipes": False,
        "wandb": {"mode": "disabled"},
        "eval": {"episodes": 2},
        "env.kwargs": {"length": 4},
    }
    result = drillbook.train(config, env=walk)
    assert "_a2c_Walk_" in result.run_dir.name
    assert list(result.metrics["steps"]) == [row["steps"] for row in rows(result.run_dir)]
    assert result.metrics["episode/length"].iloc[-1] == 4
    seen = np.random.default_rng(0).normal(size=(9, 2))
    actions = result.policy.act_batch(seen)
    assert actions.tolist() == [result.policy.act(each) for each in seen]
    scores = drillbook.evaluate(result.run_dir, env=defined())
    assert scores["mean_return"] == result.metrics["eval/return"].iloc[-1]
    assert "env_code_changed" not in scores
    changed = drillbook.evaluate(result.run_dir, env=defined(CELL.replace("1.0", "2.0")))
    assert changed["env_code_changed"]
    assert drillbook.evaluate(result.run_dir, env=lambda length: walk(9))["mean_length"] == 9


def test_values_keep_their_meaning():
    kwargs = {
        "texts": ["007", "a, b=c", "it's", "", "null", "C:\\maps\\", "größe"],
        "numbers": [1, 24, 0.001, 1e-9, -np.inf, None, True],
        "by_number": {1: "a", "b.c": {}},
    }
    given = {"env": {"kwargs": kwargs | {"grid": np.eye(2, dtype=int), "pair": (1, 2)}}}
    read = apply_values({}, parse_overrides(mapping_lines(given)))
    assert read == {"env": {"kwargs": kwargs | {"grid": [[1, 0], [0, 1]], "pair": [1, 2]}}}


def test_a_resume_needs_the_factory_again_and_is_then_exact(capsys):
    steady = "algo.schedule=constant"
    whole = train("whole", lambda: defined()(7), steady).run_dir
    part = train("part", lambda: defined()(7), steady, "steps=128").run_dir
    before = contents(part)
    for call in (drillbook.resume, drillbook.evaluate):
        with pytest.raises(drillbook.ConfigError, match="env=factory"):
            call(part, {"steps": 256} if call is drillbook.resume else {})
    assert main(["eval", "part"]) == 2
    assert "was given in Python" in capsys.readouterr().err
    assert contents(part) == before
    drillbook.resume(part, {"steps": 256}, env=lambda: defined()(7))
    assert_same_run(whole, part)

    Path("moved.py").write_text(f"{CELL}\ndef make():\n    return Walk(7)\n")
    assert main(["resume", "part", "steps=320", "env.entry_point=moved:make"]) == 0
    assert main(["eval", "part"]) == 0


def test_workers_get_a_registered_class_and_its_data(monkeypatch):
    spec = gymnasium.envs.registration.EnvSpec("Walk-v0", defined())
    monkeypatch.setitem(gymnasium.registry, "Walk-v0", spec)
    data = np.full(100_000, 3)
    result = train("run", lambda: gymnasium.make("Walk-v0", length=data[-1]), "launcher=subproc")
    assert set(result.metrics["episode/length"]) == {3}
    assert not any(b"cloudpickle" in each for each in contents(".").values())


def test_a_sweep_s_job_gets_the_factory_with_the_same_identity():
    walk = defined()
    sweep = drillbook.train([*TINY, "-m", "seed=4"], env=lambda: walk(3))
    assert set(sweep.metrics["seed"]) == {4}
    alone = train("run", lambda: walk(3), "seed=4").run_dir
    assert_same_run(sweep.run_dir / "0", alone)
    assert info(sweep.run_dir / "0")["identity"] == info(alone)["identity"]


def test_a_report_pools_the_seeds_of_one_factory_and_no_others():
    def factory(pay):
        walk = defined(CELL.replace("1.0", pay))
        return lambda: walk()

    for seed, pay in enumerate(["1.0", "1.0", "2.0"]):
        train(f"runs/{seed}", factory(pay), f"seed={seed}", "steps=64")
    groups = by_env(find_runs([Path("runs")])[0]).values()
    assert sorted([run.path.name for run in each] for each in groups) == [["0", "1"], ["2"]]


def test_a_fingerprint_follows_what_the_code_does():
    def of(cell=CELL, *args):
        return fingerprint(functools.partial(defined(cell), *args))

    moved = "\n# A comment.\n" + CELL.replace("Env):", 'Env):\n    """Words."""')
    sampled = CELL + "Walk.action_space.sample()"
    assert of() == of(moved) == of(sampled)
    edits = [("1.0", "2.0"), ("length=5", "length=6"), ("== self", ">= self"), ("-50", "-40")]
    others = [of(CELL.replace(*each)) for each in edits]
    others += [of(CELL, np.arange(2000)), of(CELL, np.arange(2000) % 1999)]
    assert len({of(), *others}) == 7


def test_labels():
    walk, size, name, token = defined(), 8, "Acrobot-v1", "hunter2"
    pair = (lambda: walk(size), lambda: walk(length=size + 1))
    assert [label_of(each) for each in pair] == ["walk(8)", "walk(length=8 + 1)"]
    assert label_of(functools.partial(walk, length=3)) == "Walk(length=3)"
    assert label_of(lambda: gymnasium.make(name)) == "Acrobot-v1"
    assert label_of(lambda: walk(token, password="swordfish")) == "walk(token, password=…)"


def test_what_cannot_work_is_refused_before_anything_is_written():
    walk, lock = defined(), threading.Lock()
    one = walk()
    for env, overrides, cause in [
        (one, [], "takes a factory"),
        ("CartPole-v1", [], "env.id=CartPole-v1"),
        (lambda: lock and walk(), ["launcher=subproc"], "cannot be sent"),
        (walk, ["-m", "hydra/launcher=submitit_slurm"], "Put it in a module"),
    ]:
        with pytest.raises(drillbook.ConfigError, match=cause):
            train("run", env, *overrides)
    with pytest.raises(drillbook.ConfigError, match=r"env\.kwargs\.lock: .* lock"):
        drillbook.train({"env": {"kwargs": {"lock": lock}}})
    assert not Path("run").exists()
    with pytest.raises(drillbook.ConfigError, match="same env twice"):
        train("run", lambda: one)


def test_act_batch_keeps_a_memory_for_each_row():
    policy = train("run", defined(), "algo.network.memory=gru", "steps=64").policy
    seen = np.random.default_rng(0).normal(size=(3, 2, 2))

    def memory_after(batches):
        policy.reset()
        for batch in batches:
            policy.act_batch(batch)
        return policy._hidden_state.copy()

    both = memory_after(seen)
    np.testing.assert_allclose(memory_after(seen[:, 1:]), both[1:], atol=1e-6)
    with pytest.raises(ValueError, match="reset"):
        policy.act_batch(seen[0])
    memory_after(seen)
    policy.reset(np.array([True, False]))
    np.testing.assert_array_equal(policy._hidden_state, both * [[0], [1]])
    with pytest.raises(ValueError, match=r"batch of observations of shape \(2,\)"):
        policy.act_batch(seen[0, 0])
