from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from replay_toys import train
from running import assert_same_run, rows
from stepping import make_learner, open_envs

import drillbook
from drillbook.algos.components.config import DemonstrationsConfig
from drillbook.algos.components.demonstrations import Demonstrations
from drillbook.algos.data.collector import Collector
from drillbook.algos.data.config import HindsightConfig
from drillbook.algos.data.demonstrations import Demonstration, save_demonstrations
from drillbook.algos.spaces import storage_dtype
from drillbook.contracts import ConfigError
from drillbook.envs.tasks.maze import Maze

MAZE = "drillbook.envs.tasks.maze:Maze"
LIMIT = {"_target_": "gymnasium.wrappers.TimeLimit", "max_episode_steps": 50}


def save_maze_walk():
    """Four steps of 0.125 to the right, to a goal that the last one reaches, with no rewards."""
    seen = np.zeros(5, storage_dtype(Maze().observation_space))
    seen["observation"][:, 0] = seen["achieved_goal"][:, 0] = np.arange(5) / 8
    seen["desired_goal"][:, 0] = 0.5
    save_demonstrations("walk.npz", [Demonstration(seen, np.float32([[1, 0]] * 4))] * 2)


@pytest.mark.parametrize(("q_filter", "distance", "share"), [(False, 2.5, 1), (True, 2, 0.5)])
def test_the_filter_keeps_the_demonstrations_that_beat_the_actor(q_filter, distance, share):
    batch = {
        "actions": torch.tensor([[9.0, 9], [9, 9], [2, 0], [0, -1]]),
        "demonstrated": torch.tensor([0.0, 0, 2, 2]),
    }
    cloning = Demonstrations(DemonstrationsConfig(weight=3, q_filter=q_filter))
    cloning.learner = SimpleNamespace(actor_values=lambda _, actions: actions.sum(1) + 7)
    outputs = {"features": None, "actions": torch.zeros(4, 2), "values": torch.full((4,), 7.0)}
    found = cloning.loss(outputs, batch, {})
    assert found == {"loss": 3 * distance, "cloning_loss": distance, "cloned_share": share}


def test_each_minibatch_gains_relabelled_demonstrations_with_the_env_s_rewards():
    save_maze_walk()
    config = {"her": HindsightConfig(strategy="future"), "batch_size": 24, "collect_steps": 100}
    config["demonstrations"] = DemonstrationsConfig(file="walk.npz", batch_size=8)
    with open_envs(entry_point=MAZE, wrappers=[LIMIT]) as envs:
        learner = make_learner(envs, "ddpg", **config, normalize_observations=True)
        learner.collect(Collector(envs, 0), 0)
        data, minibatches, _ = learner.sample(20, 0)
    assert learner.policy.input[1].moments.count == 100 + 8
    assert data["demonstrated"][minibatches].tolist() == [[0] * 24 + [4] * 8] * 20
    shown = {name: column[data["demonstrated"] > 0] for name, column in data.items()}
    achieved, _, desired = learner.policy.input[0](shown["next_observations"])[:, :3].T
    assert set(desired.tolist()) == {0.125, 0.25, 0.375, 0.5}
    assert shown["rewards"].equal(-(achieved != desired).float())
    assert (shown["actions"] == torch.tensor([1, 0])).all()


@pytest.mark.parametrize("algo", ["td3", "sac"])
def test_a_heavy_weight_clones_a_poor_action_in_the_env_s_units(algo):
    poor = Demonstration(np.zeros(2, int), np.float32([[2, 0.1]]), np.zeros(1), terminated=True)
    save_demonstrations("poor.npz", [poor])
    config = [f"algo={algo}", "env=gym", "env.entry_point=toys:Aim", "algo.lr=0.02"]
    config += ["algo.demonstrations.file=poor.npz", "algo.demonstrations.weight=1000"]
    folder = train("run", *config, "algo.update_ratio=0.5", "algo.schedule=linear")
    assert drillbook.load_policy(folder).act(0) / [10, 0.4] == pytest.approx([0.2, 0.25], abs=0.05)


def test_a_run_with_demonstrations_resumes_exactly():
    save_maze_walk()
    config = ["algo=her", "env=maze_a", "algo.replay.size=500", "steps=384", "checkpoint.every=320"]
    config += ["algo.demonstrations={file:walk.npz,q_filter:true}", "algo.replay.priority=0.5"]
    folder = train("run", *config)
    assert rows(folder)[-1]["train/cloned_share"] < 1
    drillbook.resume(folder, checkpoint=320)
    assert_same_run(folder, folder / "superseded" / "1")


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["algo=td3"], "holds no rewards, and only hindsight"),
        (["algo=her", "algo.her.info_keys=[price]"], "holds no info/price"),
        (["algo=her", "algo.demonstrations.file=none.npz"], "none.npz cannot be read"),
    ],
)
def test_a_file_that_lacks_what_is_needed_is_refused(overrides, message):
    save_maze_walk()
    with pytest.raises(ConfigError, match=message):
        train("run", "env=maze_a", "algo.demonstrations.file=walk.npz", *overrides)


def test_a_resume_finds_the_file_from_any_folder_and_tells_what_has_changed(caplog, monkeypatch):
    file = Path("aim.npz").absolute()

    def save(action, reward=0.0, terminated=True):
        only = Demonstration(np.zeros(2, int), np.float32([action]), np.full(1, reward), terminated)
        save_demonstrations(file, [only])

    save([2, 0.1])
    config = ["algo=td3", "env=gym", "env.entry_point=toys:Aim", "algo.demonstrations.file=aim.npz"]
    folder = train("run", *config)
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    Path("aim.npz").write_text("another file")
    drillbook.resume(folder, ["steps=320"])
    assert "other demonstrations" not in caplog.text
    save([2, 0.1], reward=5.0)
    drillbook.resume(folder, ["steps=384"])
    assert "aim.npz holds other demonstrations than the run has learned from: its rewards" in (
        caplog.text
    )
    save([3, 0.1], reward=5.0, terminated=False)
    drillbook.resume(folder, ["steps=448"])
    assert "its actions and terminated differ" in caplog.text
