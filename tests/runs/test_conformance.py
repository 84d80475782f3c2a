"""What every algorithm in the registry must do."""

import subprocess
import sys
from pathlib import Path

import pytest
import torch
from configs import CONFIGS, POOLED, learner_of, train
from jobs import MPICH, PLACEMENTS
from running import assert_same_run, episodes, info, rows, weights

import drillbook
from drillbook.runner.config.registry import BUILT_IN


def test_every_algorithm_is_among_these():
    playing_no_episodes = {"random", "scripted", "bc", "td3_bc", "iql"}  # In tests/offline.
    assert set(map(learner_of, CONFIGS)) == set(BUILT_IN) - playing_no_episodes


@pytest.mark.parametrize("algo", CONFIGS)
def test_a_seed_decides_the_run_wherever_its_envs_are_and_whether_or_not_it_is_stopped(algo):
    first = train("first", algo, *PLACEMENTS["local"])
    assert not weights(first).equal(weights(train("other", algo, "seed=1")))

    stop = f"callbacks=[{{_target_:probes:SignalAt,steps:{rows(first)[0]['steps']}}}]"
    with pytest.raises(SystemExit, match="138"):
        train("stopped", algo, stop)
    assert (info("stopped")["status"], len(rows("stopped"))) == ("stopped", 2)
    drillbook.resume("stopped", PLACEMENTS["subproc"] + ["launcher.threads=1"])
    assert_same_run(first, "stopped")


def test_two_ranks_stay_equal_resume_exactly_and_learn_from_the_pooled_batch():
    subprocess.run([MPICH, "-n", "2", sys.executable, "-m", "in_one_world"], check=True)
    seen = [Path(f"weights-of-rank-{rank}").read_text().split() for rank in range(2)]
    assert seen[0] == seen[1]
    assert len(set(seen[0])) > 5 * len(CONFIGS)
    for algo in CONFIGS:
        assert info(algo)["world_size"] == 2
        assert_same_run(algo, Path(algo, "superseded", "1"))

    for algo, overrides in POOLED.items():
        one, two = train(f"alone-{algo}", algo, *overrides), f"pooled-{algo}"
        torch.testing.assert_close(weights(two), weights(one), atol=3e-4, rtol=1e-5, msg=algo)
        assert episodes(two) == episodes(one), algo
        learned = {key: value for key, value in rows(one)[0].items() if key.startswith("train/")}
        pooled = {key: rows(two)[0][key] for key in learned}
        assert pooled == pytest.approx(learned, rel=1e-3, abs=1e-6), algo


def test_a_fresh_process_gives_the_same_actions(capsys):
    program = f"""
import drillbook
for folder in {[*CONFIGS]}:
    policy = drillbook.load_policy(folder)
    policy.observation_space.seed(0)
    print([policy.act(policy.observation_space.sample()) for _ in range(9)])
"""
    for algo in CONFIGS:
        train(algo, algo, "steps=128")
    capsys.readouterr()
    exec(program, {})
    assert (
        subprocess.check_output([sys.executable, "-c", program], text=True)
        == capsys.readouterr().out
    )
