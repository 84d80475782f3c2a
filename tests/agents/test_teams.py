"""PPO with an axis for agents."""

from pathlib import Path

import numpy as np
import pettingzoo
import pytest
import torch
import yaml
from configs import train
from running import rows
from stepping import batch_of, iterate, learner_with, open_envs

import drillbook
from drillbook.algos.backend.transfer import as_tensor
from drillbook.algos.data.collector import Collector
from drillbook.algos.evaluation import play_episodes
from drillbook.algos.multi_agent.spaces import member_spaces
from drillbook.algos.spaces import image_shape
from drillbook.contracts import ConfigError, EpisodeStart, derive_seed
from drillbook.runner.cli import main

PATHS = {"entry_point": "drillbook.envs.tasks.pathfinding.env:PathFinding"}


def toy(name, count=1, **kwargs):
    env = {"library": "pettingzoo", "entry_point": f"team_toys:{name}", "kwargs": kwargs}
    return open_envs(range(count), **env)


def team(envs, network=None, **config):
    sizes = {"batch_size": 5, "minibatch_size": None, "epochs": 1, "normalize_observations": False}
    return learner_with(envs, "ippo", network={"hidden": [8], **(network or {})}, **sizes | config)


def with_seeds(envs, *seeds):
    collector, left = Collector(envs, 0), [*seeds, 0]
    collector.on_episode_start = lambda index, start: EpisodeStart(left.pop(0))
    return collector


def test_each_agent_has_its_own_rewards_and_ends_and_their_number_may_change():
    with toy("Leaving") as envs:
        policy, collector = team(envs).policy, with_seeds(envs, 0, 1)
        rollout = policy.as_samples(collector.collect(policy, 10))
    assert rollout.rewards.T.tolist() == [
        [1, 2, 3, 4, 5] * 2,
        [11, 12, 0, 0, 0] * 2,
        [0] * 5 + [21, 22, 23, 24, 25],
    ]
    assert (rollout.valid == (rollout.rewards > 0)).all()
    assert np.argwhere(rollout.terminated).tolist() == [[1, 1], [6, 1]]
    finals = {at: each["observation"].tolist() for at, each in rollout.final_observations.items()}
    assert finals == {(4, 0): [5, 0], (9, 0): [5, 0], (9, 2): [5, 2]}
    assert collector.take_statistics().episodes[0][2].score == 6 + 7 + 3 + 4 + 5


@pytest.mark.parametrize("falls", [False, True])
def test_an_agent_that_is_cut_off_bootstraps_and_one_that_falls_does_not(falls):
    with toy("Leaving", b_falls=falls) as envs:
        learner = team(envs, gamma=0.9)
        returned = batch_of(learner, envs)["returns"].view(5, 3)[1, 1].item()
    seen = {"observation": torch.tensor([[2.0, 1]])}
    value = learner.policy.vf(learner.policy.input(seen)).item()
    assert abs(value) > 0.01
    assert returned == pytest.approx(12 + 0.9 * value * (not falls))


@pytest.mark.parametrize("memory", ["none", "gru"])
def test_an_agent_that_leaves_at_step_2_adds_no_later_loss(memory):
    learned = []
    for junk in (0, 7):
        with toy("Leaving") as envs:
            learner = team(envs, {"memory": memory}, epochs=3, entropy_coef=0.1)

            def spoiled(rollout, as_samples=learner.policy.as_samples, junk=junk):
                samples = as_samples(rollout)
                samples.observations["observation"][2:5, 1] = samples.rewards[2:, 1] = junk
                return samples

            learner.policy.as_samples = spoiled
            learner.iterate(with_seeds(envs, 1), 0)
        learned.append(learner.updater.weights)
    assert learned[0].equal(learned[1])


@pytest.mark.parametrize("shared", [False, True])
def test_agents_that_see_the_same_need_networks_of_their_own_to_differ(shared):
    with toy("Leaving") as envs:
        policy = team(envs, agents={"shared_actor": shared, "shared_critic": shared}).policy
        members = policy.members(envs.latest.observation)[0]
    members["observation"] = members["action_mask"] = 1
    for each in policy.distribution_and_value(as_tensor(members)):
        assert len(each.unique(dim=0)) == (1 if shared else 3)


def test_agents_with_unlike_spaces_each_learn_their_own_action():
    with toy("Roles", 16) as envs:
        agents = {"shared_actor": False, "central_critic": True}
        learner = team(envs, agents=agents, batch_size=64, epochs=4, lr=0.05)
        iterate(learner, envs, 15)
    assert learner.policy.act({"short": [0], "tall": [0, 0]}) == {"short": 0, "tall": 3}


@pytest.mark.parametrize("central", [False, True])
def test_only_a_central_critic_sees_the_state(central):
    with toy("Roles", 16) as envs:
        learner = team(envs, agents={"central_critic": central}, batch_size=64, epochs=8, lr=0.05)
        explained = iterate(learner, envs, 8)["explained_variance"]
    assert explained > 0.9 if central else explained < 0.1


def test_continuous_actions_of_unlike_sizes_reach_each_agent_s_own_bounds():
    with toy("Roles", continuous=True) as envs:
        learner = team(envs, agents={"central_critic": True})
        iterate(learner, envs)
    learner.policy.pi[-1].bias.data[:] = torch.tensor([9, -9])
    actions = learner.policy.act({"short": [0], "tall": [0, 0]})
    assert {name: each.tolist() for name, each in actions.items()} == {"short": [1], "tall": [8, 4]}


def test_the_mask_is_the_same_in_sampling_and_in_the_loss():
    with open_envs(range(4), **PATHS) as envs:
        learner = team(envs, batch_size=64)
        assert iterate(learner, envs)["kl"] == pytest.approx(0, abs=1e-7)
        rollout = Collector(envs, 0).collect(learner.policy, 16)
        first = batch_of(team(envs, batch_size=64), envs)
    masks = rollout.observations["action_mask"][:-1]
    assert np.take_along_axis(masks, rollout.actions[..., None], -1).all()
    assert set((-first["old_log_probs"]).exp().round().tolist()) >= {3, 4, 5}


@pytest.mark.parametrize("head", ["valid", "blocking"])
def test_an_auxiliary_head_learns_its_labels_only_with_a_weight(head):
    losses = []
    for coef in (1e-9, 5):
        with open_envs(range(8), **PATHS, kwargs={"blocking": True, "window": 2}) as envs:
            config = {"agents": {f"{head}_coef": coef}, "batch_size": 64, "epochs": 6, "lr": 0.01}
            losses.append(iterate(team(envs, **config), envs, 5)[f"{head}_loss"])
    assert losses[1] < 0.85 * losses[0]


def test_cloning_alone_brings_the_agents_to_their_goals_and_counts_its_steps():
    with open_envs(range(2), **PATHS, kwargs={"window": 1, "agents": 2, "density": 0}) as envs:
        config = {"agents": {"cloning": 1}, "batch_size": 128, "epochs": 10, "lr": 0.02}
        learner, collector = team(envs, {"hidden": [16]}, **config), Collector(envs, 0)
        values = learner.policy.vf[0].weight.clone()
        for _ in range(8):
            learner.iterate(collector, 0)
        played = play_episodes(envs, learner.policy, range(10), True, 49)
    assert np.mean([each.info["is_success"] for each in played]) > 0.8
    tally = collector.take_statistics()
    assert (tally.steps, tally.episodes) == (8 * 128, [])
    assert learner.policy.vf[0].weight.equal(values)


def test_a_team_that_has_only_imitated_is_saved_and_plays_on_a_larger_map():
    config = ["algo=ippo", "env=pathfinding", "wandb.mode=disabled", "num_envs=2", "steps=32"]
    config += ["algo.batch_size=32", "algo.minibatch_size=16", "algo.agents.cloning=1"]
    drillbook.train([*config, "hydra.run.dir=small"])
    larger = ["env.kwargs.size=9", "init_from=small", "eval.final=true", "eval.episodes=1"]
    drillbook.train([*config, *larger, "eval.kwargs.size=10", "hydra.run.dir=large"])
    assert 49 < rows(Path("large"))[-1]["eval/length"] <= 100


def test_a_large_map_is_not_taken_for_a_picture():
    kwargs = {"size": 40, "window": None, "global_state": True}
    with open_envs(**PATHS, kwargs=kwargs) as envs:
        member = member_spaces(envs.spaces, with_state=True)
    assert not any(map(image_shape, member.observation.values()))


def test_the_spread_in_arrays_is_pettingzoo_s():
    original = {"library": "pettingzoo", "id": "mpe2.simple_spread_v4"}
    with (
        open_envs(**original) as theirs,
        open_envs(entry_point="drillbook.envs.tasks.spread:Spread") as ours,
    ):
        policy = team(theirs, batch_size=2).policy
        collectors = [Collector(each, 0) for each in (theirs, ours)]
        rollouts = [policy.as_samples(each.collect(policy, 100)) for each in collectors]
        assert ours.spaces == theirs.spaces
    for name in ("rewards", "truncated", "terminated", "valid"):
        np.testing.assert_allclose(*(getattr(each, name) for each in rollouts), atol=1e-5)
    np.testing.assert_allclose(*(each.observations["observation"] for each in rollouts), atol=1e-5)
    assert np.ptp(rollouts[0].rewards[:, :3], axis=1).any()  # Some collided.


def test_a_stored_team_plays_on_the_plain_pettingzoo_env():
    config = ["algo=mappo", "env=simple_spread", "use_recipes=false", "wandb.mode=disabled"]
    config += ["steps=64", "algo.batch_size=64", "algo.epochs=1", "algo.network.memory=lstm"]
    folder = drillbook.train([*config, "eval.final=true", "eval.episodes=1", "hydra.run.dir=run"])
    env, policy, total = (
        pettingzoo.make("parallel", "mpe/simple_spread-v4"),
        drillbook.load_policy("run"),
        0,
    )
    seen, _ = env.reset(seed=derive_seed(0, "evaluation"))
    while env.agents:
        seen, rewards, *_ = env.step(policy.act(seen))
        total += np.mean([*rewards.values()])
    assert total == pytest.approx(rows(folder.run_dir)[-1]["eval/return"])


def test_a_team_is_scored_filmed_and_exported(capsys):
    train("run", "mappo", "steps=64", "algo.network.memory=gru", "algo.agents.shared_actor=false")
    assert main(["eval", "run", "--episodes", "2", "--video", "film.mp4"]) == 0
    assert "Success rate" in capsys.readouterr().out
    assert main(["export", "run", "--out", "team.onnx"]) == 0
    assert Path("film.mp4").stat().st_size and Path("team.onnx").stat().st_size


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["algo=trpo", "env=pathfinding"], "several agents. Use ippo or mappo"),
        (["algo=mappo", "env=cartpole"], "algo.agents: it is for several agents"),
        (["algo=mappo", "env=pathfinding", "algo.network.shared=true"], "its own torso"),
        (["algo.network.shared=true", "algo.agents.shared_actor=false"], "only their output"),
        (["env=pathfinding", "algo.agents.cloning=1", "episodes=5"], "no episode is played"),
        (["env=pathfinding", "algo.agents.blocking_coef=1"], "set env.kwargs.blocking=true"),
        (["env=simple_spread", "algo.agents.cloning=1"], "needs the env's method demonstrate"),
        (["env=pathfinding", "env.wrappers=[ScaleReward]"], "wrap an env of one agent"),
        (["env=simple_spread", "env.wrappers=[ScaleReward]"], "wraps an env of one agent"),
        (["env=simple_spread", "env.kwargs.n=2"], "env.kwargs: .* argument 'n'"),
        (["env=pettingzoo", "env.id=sisl/persuit-v6"], "Did you mean sisl/pursuit"),
        (["env=pettingzoo", "env.id=classic/tictactoe-v3"], "players take turns"),
        (["env=pathfinding", "env.kwargs.agent=2"], "Did you mean agents"),
        (["env=pathfinding", "env.kwargs.agents=45"], "45 agents do not fit on 44 free cells"),
        (["env=pathfinding", "env.kwargs.density=2"], "density is 2"),
        (["env=pathfinding", "curriculum.lessons=[{size:9}]"], "size=9 is more than env.kwargs"),
        (["env=pathfinding", "curriculum.lessons=[{sise:5}]"], "lessons: .* Did you mean size"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_is_written(overrides, message):
    with pytest.raises(ConfigError, match=message):
        drillbook.train(
            [*["algo=ippo"] * ("algo=" not in overrides[0]), *overrides, "hydra.run.dir=run"]
        )
    assert not Path("run").exists()


@pytest.mark.parametrize(
    ("overrides", "shares_actor"),
    [
        (["env=simple_spread_arrays"], True),
        (["algo=ppo", "env=simple_spread"], True),
        (["algo=ppo", "env=pathfinding", "algo.agents.shared_actor=false"], False),
    ],
)
def test_ppo_trains_a_team_as_ippo(overrides, shares_actor):
    sizes = ["num_envs=2", "steps=64", "algo.batch_size=64", "algo.epochs=1", "eval.final=false"]
    drillbook.train([*overrides, *sizes, "wandb.mode=disabled", "hydra.run.dir=run"])
    algo = yaml.safe_load(Path("run/config.yaml").read_text())["algo"]
    assert (algo["name"], algo["agents"]["shared_actor"]) == ("ippo", shares_actor)
