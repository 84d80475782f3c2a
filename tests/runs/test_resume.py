import json
import os
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from jobs import WANDER
from running import assert_same_run, contents, episodes, info, rows, train, weights
from wandb_files import history, records, wandb_files

import drillbook
from drillbook.runner.storage.checkpoints import Checkpoints
from drillbook.runner.storage.encoding import decode, encode
from drillbook.runner.storage.run_folder import RunFolder

SAVING = [*WANDER, "checkpoint.every=64", "checkpoint.keep=9"]


def test_a_moved_run_is_extended_as_if_it_had_been_longer():
    train("short", *WANDER, "steps=128").rename("moved")
    assert_same_run(drillbook.resume("moved", ["steps=256"]).run_dir, train("long", *WANDER))
    assert RunFolder("moved").read_config()["steps"] == info("moved")["steps"] == 256


def test_a_finished_run_is_left_as_it_is(capsys):
    before = contents(train("run"))
    drillbook.resume("run")
    assert "is finished" in capsys.readouterr().out
    assert contents(Path("run").absolute()) == before


def test_a_run_continues_on_another_number_of_ranks():
    config = [*WANDER, "algo.minibatch_size=64"]
    moved = drillbook.resume(
        train("run", *config, "steps=128"), ["steps=256", "launcher.num_cpu=2"]
    )
    whole = train("whole", *config)
    assert info(moved.run_dir)["world_size"] == 2
    assert episodes(moved.run_dir) == episodes(whole)
    torch.testing.assert_close(weights(moved.run_dir), weights(whole), atol=1e-4, rtol=1e-5)


def test_going_back_keeps_what_came_after_and_logs_each_step_once():
    folder = train("run", *SAVING, "wandb.mode=offline")
    drillbook.resume(folder, ["algo.lr=0.01"], checkpoint=128)
    assert_same_run(folder / "superseded" / "1", train("sound", *WANDER))
    lrs = [(row["steps"], row["train/lr"]) for row in rows(folder)]
    assert lrs == [(64, 3e-4), (128, 3e-4), (192, 0.01), (256, 0.01)]
    assert len(drillbook.load_results(folder)) == rows(folder)[-1]["episodes"]
    assert (folder / "monitor.csv").read_text().count("r,l,t") == 1
    first, second = wandb_files(folder)
    assert records(first, "run")[0].run_id == records(second, "run")[0].run_id
    assert [row["steps"] for row in history(second)] == [192, 256]


def test_a_kill_in_the_middle_of_a_save_or_a_row_loses_nothing():
    folder = train("run", *SAVING)
    manifest = RunFolder(folder).checkpoints.manifest_file(256)
    manifest.rename(manifest.with_name(f".{manifest.name}.partial"))
    for name in ("metrics.jsonl", "monitor.csv"):
        os.truncate(folder / name, (folder / name).stat().st_size - 5)
    RunFolder(folder).update_info(status="running")
    assert_same_run(drillbook.resume(folder).run_dir, train("sound", *WANDER))


@pytest.mark.parametrize("part", ["manifest", "number", "chunk"])
def test_a_damaged_checkpoint_falls_back_to_the_one_before(part, caplog):
    folder = train("run", *SAVING)
    checkpoints = RunFolder(folder).checkpoints
    manifest = checkpoints.manifest_file(256)
    if part == "manifest":
        os.truncate(manifest, 1000)
    elif part == "number":
        manifest.write_text(manifest.read_text().replace('"iteration": 4', '"iteration": 5'))
    else:
        chunk = checkpoints.path / "chunks" / checkpoints.find().chunks[0]
        chunk.write_bytes(chunk.read_bytes()[::-1])
    drillbook.resume(folder)
    assert "step 256 is damaged" in caplog.text
    assert "from step 192" in caplog.text
    assert_same_run(folder, train("sound", *WANDER))


def test_a_newer_format_is_refused():
    RunFolder(train("run")).update_info(format=3)
    for opener in (drillbook.resume, drillbook.load_policy):
        with pytest.raises(drillbook.ConfigError, match=r"format 3.*upgrade"):
            opener("run")


@pytest.mark.parametrize(
    "override",
    [
        *("seed=3", "num_envs=8", "algo=trpo", "env=pendulum", "env.id=Acrobot-v1", "steps=64"),
        *(
            "algo.network.hidden=[8]",
            "algo.gama=0.5",
            "+experiment=bench_ppo_pong",
            "hydra.run.dir=x",
        ),
    ],
)
def test_an_override_that_cannot_apply_is_refused_by_name(override):
    before = contents(folder := train("run"))
    with pytest.raises(drillbook.ConfigError, match=override.partition("=")[0].lstrip("+")):
        drillbook.resume(folder, [override])
    assert contents(folder) == before


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        (["env=gym", "env.entry_point=toys:Unrepeatable"], "could not be replayed"),
        ([*WANDER, "env.replay_on_resume=false"], "env.replay_on_resume is false"),
    ],
)
def test_an_env_that_cannot_be_restored_starts_afresh_and_says_so(config, cause, caplog):
    drillbook.resume(train("run", *config), ["steps=320"])
    assert "Envs [0, 1, 2, 3] start a fresh episode" in caplog.text
    assert cause in caplog.text
    assert info("run")["steps"] == 320


def test_other_package_versions_are_named(caplog):
    folder = RunFolder(train("run"))
    folder.update_info(packages=info("run")["packages"] | {"numpy": "1.0"})
    drillbook.resume("run", ["steps=320"])
    assert f"numpy 1.0 → {np.__version__}" in caplog.text


def test_a_new_run_starts_from_another_s_weights_and_normaliser():
    source = drillbook.load_policy(train("source", "algo=trpo", "env=pendulum"))
    config = ["env=pendulum", "init_from=source", "seed=9", "algo.lr=1e-12"]
    policy = drillbook.load_policy(train("new", *config, "algo.freeze_normalizer_after=1"))
    torch.testing.assert_close(policy.state_dict(), source.state_dict())
    assert rows("new")[0]["steps"] == 64
    for misfit in ("env=cartpole", "algo.network.activation=relu", "init_from=nowhere"):
        with pytest.raises(drillbook.ConfigError, match="init_from"):
            train("refused", *config, misfit)
    with pytest.raises(drillbook.ConfigError, match="would delete"):
        train("source", *config, "overwrite=true")


def test_pruning_keeps_the_newest_and_the_best_and_stores_shared_data_once():
    checkpoints, buffer = Checkpoints(Path("checkpoints")), np.arange(100_000)
    for steps in range(1, 9):
        state = {"buffer": buffer, "weights": np.full(10_000, steps)}
        checkpoints.save(steps, state, best=min(steps, 2), keep=3)
    assert checkpoints.steps() == [2, 6, 7, 8]
    assert len(list(Path("checkpoints/chunks").iterdir())) == 1 + 4
    assert checkpoints.load(checkpoints.find(best=True))["weights"][0] == 2


VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text()
    | arrays.arrays("<f4", arrays.array_shapes(min_dims=0, min_side=0)),
    lambda inner: (
        st.lists(inner)
        | st.tuples(inner, inner)
        | st.dictionaries(st.integers() | st.sampled_from(["a", "$"]), inner)
    ),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None, database=None)
@given(VALUES)
def test_a_state_comes_back_as_it_was(value):
    assert repr(decode(json.loads(json.dumps(encode(value, None))), None)) == repr(value)


def test_an_object_is_refused_rather_than_pickled():
    with pytest.raises(drillbook.RunError, match="plain data"):
        encode({"path": Path()}, None)


def test_a_kill_just_after_the_final_checkpoint_keeps_the_last_row():
    folder = RunFolder(train("run", *WANDER, "eval.final=true"))
    folder.update_info(status="running", last_row={})
    drillbook.resume("run")
    assert (info("run")["status"], info("run")["last_row"]) == ("finished", rows("run")[-1])
