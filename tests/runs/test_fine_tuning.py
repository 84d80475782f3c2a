from pathlib import Path

import pytest
import replay_toys
import yaml
from running import info, train, weights

import drillbook
from drillbook.runner.storage.run_folder import RunFolder
from drillbook.runner.stored_policy import open_policy

STILL = ["env=pendulum", "algo.lr=1e-12", "steps=64", "algo.normalize_observations=false"]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    network = ["algo.network.hidden=[7]", "algo.network.activation=relu"]
    keys = ["eval.every=64", "eval.episodes=1", "eval.max_steps=5", "checkpoint.every=64"]
    # The worst, so that it is not the last.
    chosen = ["objective.metric=train/updates", "objective.direction=min", "checkpoint.keep=9"]
    folder = tmp_path_factory.mktemp("source")
    return train(folder, *STILL, "algo.lr=0.01", "steps=192", *network, *keys, *chosen)


@pytest.mark.parametrize(("which", "steps"), [("latest", 192), ("best", 64), ("128", 128)])
def test_any_checkpoint_is_taken_with_its_networks(source, which, steps):
    child = train("child", *STILL[:3], f"init_from={source}", f"init_checkpoint={which}")
    assert info(child)["parent"] == {"id": info(source)["id"], "steps": steps}
    assert weights(child).tolist() == pytest.approx(weights(source, checkpoint=steps), abs=1e-6)


@pytest.mark.parametrize(
    ("run", "keys", "size"),
    [
        (train, ["algo.normalize_values=true"], "std"),
        (replay_toys.train, ["algo=dqn", "algo.normalize_rewards=true"], "size"),
    ],
)
def test_the_critics_keep_their_units(run, keys, size):
    """The child's own rewards are a millionth of the source's, so they cannot have set them."""
    dial = ["env=gym", "env.entry_point=general_toys:Dial", "env.kwargs.discrete=true", "steps=64"]
    source = run("source", *dial, *keys, "env.kwargs.reward_unit=1e6")
    child = run("child", *dial, *keys, f"init_from={source}")
    (theirs,), (own,) = (
        open_policy(RunFolder(each), False, None, False).units.values() for each in (source, child)
    )
    assert own[size] == pytest.approx(theirs[size], rel=0.2)
    assert theirs[size] > 1e5


def test_a_typed_setting_that_does_not_fit_is_named(source):
    with pytest.raises(drillbook.ConfigError, match=r"Use its algo.network.hidden=\[7\]"):
        train("child", *STILL, f"init_from={source}", "algo.network.hidden=[8]")


def test_no_code_is_taken_from_a_source(source, capsys):
    from drillbook.runner.cli import main

    document = yaml.safe_load((source / "config.yaml").read_text())
    document["algo"]["network"]["encoder"] = "their_module:Encoder"
    Path("theirs").mkdir()
    Path("theirs/config.yaml").write_text(yaml.safe_dump(document))
    assert main(["plan", "env=pendulum", "init_from=theirs"]) == 0
    shown = capsys.readouterr().out
    assert "[7]" in shown
    assert "their_module" not in shown
