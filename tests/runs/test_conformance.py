"""What every algorithm in the registry must do."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from jobs import PLACEMENTS, WANDER
from running import assert_same_run, episodes, info, rows, train, weights

import drillbook
from drillbook.runner.registry import BUILT_IN

pytestmark = pytest.mark.parametrize("algo", BUILT_IN)

# Everything that carries state from one iteration to the next is switched on.
STATEFUL = ["algo.schedule=linear", "algo.normalize_returns=true", "log.window=5"]
STOP = "callbacks=[{_target_:probes:SignalAt,steps:64}]"


def stop_and_resume(folder, *overrides):
    with pytest.raises(SystemExit, match="138"):
        train(folder, *overrides, STOP)
    assert (info(folder)["status"], info(folder)["steps"]) == ("stopped", 128)
    return drillbook.resume(folder).run_dir


@pytest.mark.parametrize("env", [WANDER, ["env=pendulum"]], ids=["discrete", "continuous"])
def test_a_seed_decides_the_run_whether_or_not_it_is_stopped(algo, env):
    config = [f"algo={algo}", *env, *STATEFUL]
    first = train("first", *config)
    assert_same_run(first, train("again", *config))
    assert_same_run(first, stop_and_resume("stopped", *config))
    assert not weights(first).equal(weights(train("other", *config, "seed=1")))


def test_env_workers_change_nothing_and_resume_exactly(algo):
    config = [f"algo={algo}", *WANDER, *STATEFUL]
    resumed = stop_and_resume("workers", *config, *PLACEMENTS["subproc"])
    assert_same_run(resumed, train("local", *config, *PLACEMENTS["local"]))


def test_ranks_stay_equal_and_resume_exactly(algo):
    config = [f"algo={algo}", f"algo.entry_point=probes:witnessed_{algo}", *WANDER, *STATEFUL]
    config += [*PLACEMENTS["mpich"], "num_envs=3", "algo.batch_size=64", "steps=1260"]
    whole = train("whole", *config, "checkpoint.every=252", "checkpoint.keep=9")
    seen = [Path(f"weights-of-rank-{rank}").read_text().split() for rank in range(2)]
    assert seen[0] == seen[1]
    assert len(set(seen[0])) == 20

    drillbook.resume(whole, checkpoint=504)
    assert_same_run(whole, whole / "superseded" / "1")


def test_two_ranks_give_the_update_of_one_process_on_the_pooled_batch(algo):
    config = [f"algo={algo}", *WANDER, *STATEFUL, "num_envs=3", "steps=192"]
    config += ["algo.batch_size=96", "algo.minibatch_size=96", "algo.lr=0.003"]
    one, two = train("one", *config), train("two", *config, *PLACEMENTS["mpich"])
    torch.testing.assert_close(weights(two), weights(one), atol=2e-4, rtol=1e-5)
    assert episodes(two) == episodes(one)
    learned = {key: value for key, value in rows(one)[0].items() if key.startswith("train/")}
    assert {key: rows(two)[0][key] for key in learned} == pytest.approx(learned, rel=1e-3, abs=1e-6)


def test_a_fresh_process_gives_the_same_action(algo):
    folder = train("run", f"algo={algo}", "env=pendulum")
    program = "import drillbook; print(drillbook.load_policy('run').act([0.6, 0.8, -3]).item())"
    printed = subprocess.check_output([sys.executable, "-c", program])
    assert float(printed) == drillbook.load_policy(folder).act(np.array([0.6, 0.8, -3])).item() != 0
