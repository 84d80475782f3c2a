"""Whole runs: resuming with the buffer, and what a checkpoint costs."""

import shutil
from itertools import pairwise
from pathlib import Path

import pytest
from replay_toys import train
from running import assert_same_run, rows, weights

import drillbook
from drillbook.contracts import ConfigError
from drillbook.runner.storage.run_folder import RunFolder

WALK = ["env=gym", "env.entry_point=replay_toys:EndingWalk", "algo.her.info_keys=[price]"]
FILM = ["algo=dqn", "env=gym", "env.entry_point=replay_toys:Film", "algo.network.encoder=cnn_tiny"]
FILM += ["algo.replay.stacked_frames=true"]
NOISY = ["algo=ddpg", "env=pendulum", "algo.noise.ou=0.3", "algo.noise.parameter=0.2"]
EVERYTHING = {
    "ddpg": [
        *NOISY,
        *("algo.update_ratio=0.5", "algo.network.layer_norm=true", "algo.weight_decay=0.01"),
        *("algo.normalize_observations=true", "algo.normalize_returns=true", "algo.pop_art=true"),
    ],
    "td3": ["algo=td3", "env=pendulum", "algo.policy_delay=3", "algo.schedule=linear"],
    "sac": ["algo=sac", "env=pendulum", "algo.n_step=3", "algo.replay.priority=0.6"],
    "her": ["algo=her", "env=maze_a", "algo.replay.size=500", "steps=384"],
    "her_dqn": ["algo=her_dqn", *WALK, "algo.replay.priority=0.6", "algo.target_every=5"],
    "frames": [*FILM, "algo.dueling=true", "algo.normalize_observations=true"],
}
SAVE_ALL = ["checkpoint.every=64", "checkpoint.keep=9"]


def chunk_bytes(folder, names):
    return sum((folder / "checkpoints/chunks" / name).stat().st_size for name in names)


@pytest.mark.parametrize("config", EVERYTHING.values(), ids=EVERYTHING)
def test_a_run_resumes_exactly_in_mid_episode_with_a_buffer_that_has_wrapped(config):
    folder = train("run", *config, *SAVE_ALL)
    assert not weights(folder).equal(weights(folder, checkpoint=192))
    drillbook.resume(folder, checkpoint=192)
    assert_same_run(folder, folder / "superseded" / "1")


def test_a_buffer_moves_between_one_rank_and_two():
    config = ["algo=her_dqn", *WALK, "num_envs=3", "algo.collect_steps=63", "algo.epsilon=1"]
    config += ["checkpoint.every=63"]
    whole = train("whole", *config, "steps=252")
    moved = train("moved", *config, "steps=126")
    drillbook.resume(moved, ["steps=189", "launcher.num_cpu=2"])
    drillbook.resume(moved, ["steps=252", "launcher.num_cpu=1"])
    # Every action is uniform, so both runs must have stored the very same steps.
    pieces = [RunFolder(each).checkpoints.find().shards for each in (whole, moved)]
    assert len(set(pieces[0])) >= 3
    assert pieces[0] == pieces[1]


def test_checkpoints_share_the_buffer_and_drop_what_has_expired():
    folder = train("run", *FILM, "algo.replay.size=4000", "steps=320", *SAVE_ALL)
    checkpoints = RunFolder(folder).checkpoints
    pieces = [set(checkpoints.find(steps).shards) for steps in checkpoints.steps()]
    assert len(pieces) == 5
    assert all(earlier < later for earlier, later in pairwise(pieces))
    frames = 320 + 4 * (rows(folder)[-1]["episodes"] + 4)
    assert 320 * 36**2 < chunk_bytes(folder, pieces[-1]) < frames * (36**2 + 32)

    folder = train("small", *FILM, "steps=640", "checkpoint.every=64", "checkpoint.keep=1")
    checkpoints = RunFolder(folder).checkpoints
    manifest = checkpoints.find()
    assert checkpoints.chunk_names() == {*manifest.chunks, *manifest.shards}
    assert chunk_bytes(folder, manifest.shards) < 2 * 160 * (36**2 + 32)


def test_a_damaged_piece_falls_back_to_the_checkpoint_before(caplog):
    folder = train("run", "algo=td3", "env=pendulum", *SAVE_ALL)
    whole = shutil.copytree(folder, Path("whole"))
    checkpoints = RunFolder(folder).checkpoints
    newest = set(checkpoints.find().shards) - set(checkpoints.find(192).shards)
    (checkpoints.path / "chunks" / newest.pop()).write_bytes(b"other")
    assert checkpoints.find(with_replay=False).steps == 256
    drillbook.resume(folder)
    assert "Falling back to the one before" in caplog.text
    assert_same_run(folder, whole)


def test_pieces_that_were_deleted_during_a_run_are_written_again():
    vandal = "callbacks=[replay_toys:DeleteChunks]"
    folder = train("run", "algo=td3", "env=pendulum", "algo.replay.size=2000", *SAVE_ALL, vandal)
    assert RunFolder(folder).checkpoints.find().steps == 256


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["algo=td3"], "algo: td3 takes Box actions.* Use algo=dqn"),
        (["algo=her", "env=bitflip"], "Use algo=her_dqn"),
        (["algo=dqn", "env=pendulum"], "algo: dqn takes choices.* Use ddpg"),
        (["algo=her_dqn"], "algo.her.strategy: hindsight needs a Dict observation"),
        (["algo=dqn", "algo.update_ratio=0.001"], "algo.update_ratio: it leaves no update"),
        (["algo=dqn", "algo.replay.size=100"], "algo.replay.size: .* at least 128"),
        (["algo=dqn", "algo.replay.size=1e13"], "algo.replay.size: the buffer would take"),
        (["algo=dqn", "algo.replay.stacked_frames=true"], "no stack of images"),
        (["algo=dqn", "algo.reward_bounds=[0,-1]"], "algo.reward_bounds: .* no range"),
        (["algo=dqn", "algo.reward_bounds=[-1,0]", "algo.gamma=1"], "returns have no bounds"),
        (["algo=sac", "algo.reward_bounds=[-1,0]"], "include the entropy"),
        (["algo=ddpg", "algo.pop_art=true"], "algo.pop_art: .* Set algo.normalize_returns"),
        (["algo=ddpg", "algo.network.action_layer=2"], "needs a hidden layer after the action"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_is_written(overrides, message):
    with pytest.raises(ConfigError, match=message):
        train("run", *overrides)
    assert not Path("run").exists()


def test_a_feature_that_varies_less_than_the_smallest_std_is_divided_by_that():
    config = ["algo=td3", "env=pendulum", "algo.normalize_observations=true"]
    policy = drillbook.load_policy(train("run", *config, "algo.smallest_std=1"))
    cosine, sine, speed = policy.input[0].scale.tolist()
    assert cosine == sine == 1 > speed
