"""A resume that adds envs keeps every stored step, and deals them out evenly."""

import numpy as np
import pytest
import replay_toys
from running import rows, train
from stepping import learner_with, open_envs

import drillbook
from drillbook.algos.data.circular_buffer import CircularBuffer
from drillbook.algos.data.collector import Collector
from drillbook.algos.data.sampler import Sampler
from drillbook.contracts import Alone
from drillbook.runner.storage.checkpoints import Checkpoints
from drillbook.runner.storage.replay_shards import load_shards, save_shards

WALK = {"entry_point": "replay_toys:Walk"}
HER = {"her": {"strategy": "final", "info_keys": ["price"]}}


def stored_steps(learner):
    drawn = Sampler(learner.replay, 1).transitions(learner.replay.usable_steps(), None)
    columns = (drawn.observations, drawn.actions, drawn.rewards, drawn.next_observations)
    return [b"".join(each.tobytes() for each in step) for step in zip(*columns, strict=True)]


@pytest.mark.parametrize(
    ("env", "replay", "config"),
    [
        (WALK, {"priority": 0.5}, {}),
        (WALK, {"priority": 0.5}, HER),
        ({"entry_point": "replay_toys:Film"}, {"stacked_frames": True}, {}),
    ],
)
@pytest.mark.parametrize("size", [3000, 150], ids=["with_room", "full"])
def test_the_steps_are_dealt_out(env, replay, config, size, tmp_path):
    config |= {"replay": replay | {"size": size}, "collect_steps": 42, "warmup_steps": 0}
    config |= {"update_ratio": 0.05, "batch_size": 8, "network": {"hidden": [4], "encoder": "mlp"}}
    checkpoints = Checkpoints(tmp_path)
    with open_envs(range(2), **env) as envs:
        old, collector = learner_with(envs, "dqn", **config), Collector(envs, 0)
        for _ in range(4):
            old.iterate(collector, 0)
            states = old.env_states()
            with checkpoints.saving(0):
                save_shards([each["replay"] for each in states.values()], Alone(), checkpoints)
    for state in states.values():
        state["replay"] = CircularBuffer(
            np.empty(0), state["replay"].written, state["replay"].saved
        )

    with open_envs(range(3), **env) as envs:
        new = learner_with(envs, "dqn", **config)
        new.load_state_dict(old.state_dict())
        new.spread_env_states(states, lambda rings: load_shards(rings, Alone(), checkpoints))
        before, after = stored_steps(old), stored_steps(new)
        assert len(after) == len(set(after))
        # A full buffer loses a few where its rings are cut. Hindsight gains unfinished episodes.
        assert len(set(before) - set(after)) <= (0 if size > 150 else 2 * new.replay.depth)
        assert len(set(after) - set(before)) <= (8 if "her" in config else 0)
        by_env = np.bincount(new.replay.usable_steps().slots)
        assert by_env.min() > 0.6 * by_env.max()
        if "priority" in replay:
            drawn, weights = new.sampler.draw(20_000, np.random.default_rng(0), 0)
            assert set(zip(*drawn, strict=True)) <= set(
                zip(*new.replay.usable_steps(), strict=True)
            )
            assert weights.std() > 0
        new.iterate(Collector(envs, 1), 0)


def test_value_disagreement_with_priorities_goes_on_with_more_ranks_than_it_had_envs():
    config = ["algo=vds", "env=maze_a", "num_envs=1", "algo.replay.size=999", "steps=128"]
    config += ["algo.vds.batch_size=8", "algo.vds.candidates=8", "algo.vds.update_ratio=0.05"]
    folder = replay_toys.train("run", *config, "algo.replay.priority=0.6", "eval.final=false")
    drillbook.resume(folder, ["steps=192", "launcher.num_cpu=2"])
    assert [row["train/updates"] for row in rows(folder)[-2:]] == [16, 24]


def test_trpo_reuses_gradients_from_before_it_had_more_envs():
    config = ["algo=trpo", "num_envs=1", "algo.reuse.gradients=2", "algo.reuse.sharpness=0"]
    folder = train("run", *config, "steps=128", "eval.final=false")
    drillbook.resume(folder, ["steps=192", "launcher.num_cpu=2"])
    assert rows(folder)[-1]["train/reused"] == pytest.approx(2 / 3)
