"""The on-policy options: what each does, that it learns, and where it is refused."""

from pathlib import Path

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box
from running import rows, train
from stepping import batch_of, iterate, learner_with, open_envs
from torch import nn

import drillbook
from drillbook.algos.components.mirror import Mirror
from drillbook.algos.data.collector import Collector
from drillbook.algos.evaluation import play_episodes
from drillbook.algos.networks.noisy import NoisyLinear, redraw_noise
from drillbook.algos.options import MirrorConfig
from drillbook.algos.ppo.learner import adapted_lr
from drillbook.contracts import ConfigError, EpisodeStart, Spaces
from drillbook.envs.factory import make_env
from drillbook.runner.config.compose import Composer
from drillbook.runner.config.folders import config_folders

CUE, MIXED = "option_toys:Cue", "option_toys:Mixed"
FAST = {
    "ppo": {"epochs": 3, "lr": 0.02},
    "a2c": {"optimizer": "adam", "lr": 0.03},
    "trpo": {"epochs": 1, "max_kl": 0.1, "cg_iterations": 3, "fisher_stride": 2, "lr": 0.03},
    "acktr": {"max_kl": 0.1, "momentum": 0.5, "lr": 1, "invert_every": 3},
    "reinforce": {"lr": 0.03},
}
MIRROR = {"observations": [0, 1], "observation_signs": [-1, 1], "actions": [1, 0]}


def small(envs, name="ppo", network=None, **config):
    sizes = {
        "batch_size": 64,
        "minibatch_size": None,
        "network": {"hidden": [8], **(network or {})},
    }
    return learner_with(envs, name, **sizes | FAST[name] | config)


def score(name, env, config, entry_point=CUE, times=20):
    with open_envs(range(16), entry_point=entry_point, kwargs=env) as envs:
        learner = small(envs, name, **config)
        iterate(learner, envs, times)
        return np.mean([e.score for e in play_episodes(envs, learner.policy, range(16), True, 9)])


def box(**actions):
    return "ppo", {"actions": "box"}, {"actions": actions}


def remembering(name, memory, **network):
    network |= {"memory": memory, "memory_size": 8}
    return name, {"delay": 1}, {"network": network, "batch_size": 128, "sequence_length": 4}


LEARNS = {
    "rmsprop": ("a2c", {}, {"optimizer": "rmsprop", "lr": 0.01}),
    "prediction": ("a2c", {}, {"prediction_coef": 1, "network": {"shared": True}}),
    "acktr": ("acktr", {}, {}),
    "acktr box": ("acktr", {"actions": "box"}, {}),
    "reinforce": ("reinforce", {}, {}),
    "baseline": ("reinforce", {}, {"baseline": True}),
    "desired_kl": ("ppo", {}, {"desired_kl": 0.02}),
    "stop_kl": ("ppo", {}, {"stop_kl": 0.01}),
    "clips": ("ppo", {}, {"value_clip": 0.2, "clip_schedule": "linear"}),
    "muon": ("ppo", {}, {"optimizer": "muon"}),
    "noisy": ("ppo", {}, {"network": {"noisy": True}}),
    "reuse": ("trpo", {}, {"reuse": {"gradients": 3}}),
    "second_value": ("ppo", {}, {"network": {"second_value": [8]}}),
    "phases": ("ppo", {}, {"network": {"phases": {"starts": [0], "feature": 0}, "hidden": []}}),
    "own encoder": ("trpo", {}, {"network": {"encoder": "option_toys:Encoder"}}),
    "hard_seeds": ("ppo", {}, {"hard_seeds": {"probability": 0.5}}),
    "state spread": box(spread="state"),
    "constant spread": box(spread="constant"),
    "sigmoid": box(mean_sigmoid=3),
    "bernoulli": box(distribution="bernoulli"),
    "levels": box(distribution="levels"),
    "beta": ("ppo", {"actions": "box"}, {"actions": {"distribution": "beta"}, "lr": 0.1}),
    **{kind: ("ppo", {"actions": kind}, {}) for kind in ("multi_discrete", "multi_binary", "dict")},
    "ppo lstm": remembering("ppo", "lstm"),
    "a2c gru": remembering("a2c", "gru", shared=True),
    "trpo gru": remembering("trpo", "gru"),
}


@pytest.mark.parametrize(("name", "env", "config"), LEARNS.values(), ids=LEARNS)
def test_it_learns_which_action_a_cue_calls_for(name, env, config):
    assert score(name, env, config) > 0.85


def test_without_memory_a_cue_that_has_gone_is_of_no_use():
    assert score("ppo", {"delay": 1}, {}) == 0.5


@pytest.mark.parametrize(
    ("part", "network"),
    [
        ("choice", {"encoder": "cnn_tiny"}),
        ("vector", {"encoder": "cnn_tiny"}),
        ("image", {"encoder": "cnn_tiny", "memory": "gru", "memory_size": 8}),
        ("grid", {"encoder": "mlp"}),
    ],
)
def test_it_learns_from_any_part_of_a_dictionary_and_keeps_to_the_mask(part, network):
    config = {"network": network | {"shared": True}, "lr": 0.003 if part == "image" else 0.02}
    assert score("ppo", {"part": part}, config, MIXED, times=6) == 1


def test_a_mirror_teaches_the_half_that_is_never_seen():
    with open_envs(range(16), entry_point=CUE, kwargs={"only": 0}) as envs:
        other = MIRROR | {"actions": [0, 1], "pool_normalizer": False}
        learners = [small(envs, mirror=mirror) for mirror in (MIRROR, other)]
        for learner in learners:
            iterate(learner, envs, 10)
    assert [each.policy.act([1, 0]) for each in learners] == [1, 0]
    assert [each.policy.input[0].mean[0].round().item() for each in learners] == [0, -1]


def test_a_mirror_follows_a_history_and_the_bounds_of_its_actions():
    config = MirrorConfig(
        observations=[1, 0], observation_signs=[-1, -1], actions=[0], action_signs=[-1], history=2
    )
    mirror = Mirror(config, Spaces(Box(-9, 9, (5,)), Box(0, 1, (1,))), torch.device("cpu"))
    assert mirror.observations(torch.tensor([[1, 2, 3, 4, 0.25]])).tolist() == [
        [-2, -1, -4, -3, 0.75]
    ]
    assert mirror.actions(torch.tensor([[0.5]])).tolist() == [[-0.5]]


def test_the_shipped_mirror_is_a_symmetry_of_the_walker():
    composer = Composer(config_folders())
    config = composer.validate(composer.compose(["+experiment=walker2d_mirror"]))
    env = make_env(config.env).unwrapped
    spaces = Spaces(env.observation_space, env.action_space)
    mirror, rng = Mirror(config.algo.mirror, spaces, torch.device("cpu")), np.random.default_rng(0)

    def following(seen, action):
        env.reset(seed=0)
        env.set_state(np.r_[0, seen[0, :8]], seen[0, 8:].numpy())
        return torch.tensor(env.step(action[0].numpy())[0][None])

    seen = torch.tensor(rng.uniform(-0.3, 0, (1, 17)))
    seen[0, 0], action = 2, torch.tensor(rng.uniform(-0.1, 0.1, (1, 6)))  # In the air.
    mirrored = following(mirror.observations(seen), mirror.actions(action))
    torch.testing.assert_close(mirrored, mirror.observations(following(seen, action)))


@pytest.mark.parametrize(
    ("name", "base", "option"),
    [
        ("a2c", {}, {"optimizer": "rmsprop"}),
        ("a2c", {}, {"gae_lambda": 0.5}),
        ("a2c", {}, {"normalize_advantages": True}),
        ("a2c", {"prediction_coef": 1}, {"prediction_coef": 2}),
        ("a2c", {"prediction_coef": 1}, {"prediction_stop_gradient": False}),
        ("acktr", {}, {"factor_decay": 0.5, "invert_every": 1}),
        ("acktr", {}, {"fisher_stride": 2}),
        ("ppo", {}, {"clip_schedule": "linear"}),
        ("ppo", {"entropy_coef": 1}, {"entropy_schedule": "linear"}),
        ("trpo", {"entropy_coef": 1}, {"entropy_schedule": "linear"}),
        ("a2c", {"entropy_coef": 1}, {"entropy_schedule": "linear"}),
        ("ppo", {}, {"value_clip": 0.001}),
        ("ppo", {"network": {"memory": "gru"}}, {"sequence_length": 1}),
        ("trpo", {}, {"reuse": {"gradients": 2}}),
        ("trpo", {"reuse": {"gradients": 2}}, {"reuse": {"gradients": 2, "sharpness": 0}}),
        ("ppo", {"mirror": MIRROR}, {"mirror": MIRROR | {"pool_normalizer": False}}),
    ],
)
def test_an_option_changes_what_is_learned(name, base, option):
    learned = []
    for config in (base, base | option):
        network = {"shared": name == "a2c"} | config.get("network", {})
        with open_envs(entry_point="toys:Wander") as envs:
            learner = small(envs, name, **config | {"network": network, "batch_size": 16})
            iterate(learner, envs, times=2, progress=0.9)
        learned.append(nn.utils.parameters_to_vector(learner.policy.parameters()))
    assert not torch.allclose(*learned)


def test_acktr_shortens_a_step_that_goes_past_its_limit():
    steps, moved = [], []
    for limit in (1e9, 1e-4):
        with open_envs(entry_point="toys:Wander") as envs:
            learner = small(envs, "acktr", kl_limit=limit, normalize_observations=False)
            start = learner.updater.weights.clone()
            kl = iterate(learner, envs)["kl"]
        steps.append(learner.updater.weights - start)
        moved.append(learner.updater.optimizer_state[0])
    assert kl > 2e-4
    for whole, shortened in (steps, moved):
        assert torch.allclose(shortened, whole * (1e-4 / kl) ** 0.5, atol=1e-6)


def test_value_clipping_takes_the_larger_error():
    with open_envs(entry_point="toys:Counting") as envs:
        ppo = small(envs, value_clip=1)  # Its value of an observation of 0 is 0.
    batch = dict.fromkeys(("actions", "old_log_probs", "advantages"), torch.zeros(2))
    batch |= {"observations": torch.zeros(2, 1), "old_values": torch.tensor([-3.0, 3])}
    settings = {"clip": 0.2, "value_clip": 1, "value_coef": 1, "entropy_coef": 0}
    batch["returns"] = torch.tensor([1.0, 5])
    loss = ppo.loss(ppo.forward(batch), batch, settings)["value_loss"].mean()
    assert loss.item() == pytest.approx(((-2 - 1) ** 2 + (0 - 5) ** 2) / 2)


def test_the_rate_follows_the_kl_divergence_and_updates_stop_at_their_limit():
    rates = [adapted_lr(3e-3, kl, desired_kl=0.02) for kl in (0.009, 0.02, 0.041)]
    assert rates == pytest.approx([4.5e-3, 3e-3, 2e-3])
    assert (adapted_lr(1e-5, 1, 0.02), adapted_lr(1e-2, 0, 0.02)) == (1e-5, 1e-2)
    with open_envs(entry_point="toys:Wander") as envs:
        adapted = iterate(small(envs, desired_kl=10, lr=1e-3, epochs=3), envs, times=2)
        stopped = iterate(small(envs, stop_kl=1e-6, epochs=9), envs)
    assert adapted["lr"] == pytest.approx(1e-3 * 1.5**4)
    assert stopped["updates"] == 2


def test_the_value_has_a_rate_of_its_own():
    with open_envs(entry_point="toys:Wander") as envs:
        before, after = (small(envs, lr=0.01, value_lr=0.1, epochs=1, adam_eps=1e-9) for _ in "ab")
        iterate(after, envs)
    # Adam's first step has the length of its rate.
    for tower, lr in (("pi", 0.01), ("vf", 0.1)):
        old, new = (getattr(each.policy, tower)[-1].bias for each in (before, after))
        assert (new - old).abs().max().item() == pytest.approx(lr, rel=1e-3)


def test_noise_is_factorised_and_held_through_the_rollout_and_the_update():
    layer = NoisyLinear(4, 3)
    redraw_noise(layer, seed=1)
    assert torch.linalg.matrix_rank((layer.perturbed()[0] - layer.weight).detach(), atol=1e-5) == 1
    assert layer.weight_std.unique().tolist() == pytest.approx([0.2])
    with open_envs(entry_point="toys:Wander") as envs:
        learner = small(envs, network={"noisy": True}, epochs=1)
        assert iterate(learner, envs)["kl"] == pytest.approx(0, abs=1e-7)
    assert learner.policy.pi[0].weight_std.std() > 0
    assert not learner.policy.pi[0].noise_in.any()


@pytest.mark.parametrize("memory", ["lstm", "gru"])
def test_sequences_give_what_the_policy_gave_step_by_step_and_forget_between_episodes(memory):
    with open_envs(entry_point="toys:Counting") as envs:
        config = {"batch_size": 16, "sequence_length": 4, "normalize_observations": False}
        learner = small(envs, network={"memory": memory}, **config)
        learner.policy.pi[-1].weight.data.mul_(100)
        batch, policy = batch_of(learner, envs), learner.policy
    remembered, expected = torch.zeros(1, policy.hidden_state_size), []
    for count in range(3):
        outputs, remembered = policy._step(torch.tensor([[count]]), remembered)
        expected.append(outputs.log_softmax(1)[0])
    expected = torch.stack(expected).repeat(3, 1)[:8].repeat_interleave(2, 0)
    torch.testing.assert_close(batch["old_log_probs"], expected[range(16), batch["actions"]])


@pytest.mark.parametrize(("name", "first"), [("a2c", None), ("reinforce", [1.75, 1.5, 1])])
def test_returns_are_n_step_for_a2c_and_whole_for_reinforce(name, first):
    with open_envs(range(1), entry_point="toys:Counting") as envs:
        learner = small(envs, name, batch_size=2, gamma=0.5, normalize_observations=False)
        returns = batch_of(learner, envs)["returns"].tolist()
    value = learner.policy.value(torch.tensor([[2.0]])).item()
    assert returns == pytest.approx(first or [1.5 + value / 4, 1 + value / 2])


def test_a_second_value_is_added_to_the_first():
    with open_envs(entry_point=CUE) as envs:
        policy = small(envs, network={"second_value": [4]}).policy
    policy.vf[-1].bias.data += 1
    policy.second_vf[-1].bias.data += 2
    assert policy.value(torch.zeros(1, 2)).item() == 3


def test_phases_start_from_one_policy_and_each_learns_from_its_own_steps():
    env = ["env=gym", "env.entry_point=toys:Counting"]
    plain = drillbook.load_policy(train("plain", *env))
    folder = train("phased", *env, "init_from=plain", "algo.network.phases.starts=[1,99]")
    towers = drillbook.load_policy(folder).pi[0].networks
    assert [each[0].weight.equal(plain.pi[0].weight) for each in towers] == [False, False, True]


def test_a_failed_seed_comes_back_until_it_is_solved():
    with open_envs(range(8), entry_point=CUE) as envs:
        learner = small(envs, hard_seeds={"probability": 1}, batch_size=8)
        learner.policy.pi[-1].bias.data[0] = 99  # So it fails on every odd seed.
        iterate(learner, envs)
        failed = learner.components["hard_seeds"].seeds
        assert {seed % 2 for seed in failed} == {1}
        collector = Collector(envs, 5)
        learner.iterate(collector, 0)
        assert collector.on_episode_start(0, EpisodeStart(2)).seed in failed
        learner.policy.pi[-1].bias.data[0] = -99
        learner.iterate(collector, 0)
        assert set(failed) - set(learner.components["hard_seeds"].seeds)


def test_a_team_has_failed_unless_all_its_agents_arrive():
    config = ["algo=ippo", "env=pathfinding", "env.kwargs.size=4", "algo.agents.cloning=0"]
    folder = train("run", *config, "algo.hard_seeds.probability=1e-9", "log.info=[solved]")
    last = rows(folder)[-1]
    assert last["episode/success_rate"] > last["info/solved"]
    assert last["train/hard_seeds"] == round(last["episodes"] * (1 - last["info/solved"]))


@pytest.mark.parametrize("algo", ["a2c", "acktr"])
def test_it_trains_on_pong_s_frames(algo):
    sizes = ["algo.batch_size=32", "algo.minibatch_size=null", "algo.epochs=1", "num_envs=2"]
    network = ["algo.network.encoder=cnn_tiny", "algo.network.shared=true"]
    config = [f"algo={algo}", "env=atari_pong", *sizes, *network, "checkpoint.every=32"]
    folder = train("run", *config, "steps=64")
    first, last = (drillbook.load_policy(folder, checkpoint=at).shared[0].weight for at in (32, 64))
    assert last.isfinite().all()
    assert not last.equal(first)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["algo=acktr", "algo.network.memory=gru"], "algo.network.memory: acktr takes none: K-FAC"),
        (["algo=acktr", "algo.network.noisy=true"], "algo.network.noisy: K-FAC has factors"),
        (["algo=acktr", "algo.network.encoder=cnn_motion"], "algo.network.encoder: K-FAC has"),
        (["algo=reinforce", "algo.network.memory=gru"], "reinforce takes none"),
        (["algo=reinforce", "algo.gae_lambda=0.9"], "For GAE, use a2c"),
        (["algo=a2c", "algo.prediction_coef=1"], "Set algo.network.shared=true"),
        (["algo=trpo", "algo.reuse.gradients=2", "algo.network.memory=gru"], "earlier policy"),
        (["algo.desired_kl=0.1", "algo.schedule=linear"], "so does the schedule"),
        (["algo.desired_kl=0.1", "algo.epochs=1", "algo.minibatch_size=null"], "takes a second"),
        (["algo=acktr", "algo.momentum=1"], "algo.momentum: at 1, nothing new"),
        (["algo.hard_seeds.probability=1", "curriculum.lessons=[{low:0}]"], "another episode"),
        (["algo.actions.distribution=beta"], "algo.actions: it is for continuous actions"),
        (["algo.actions.distribution=beta", "algo.actions.spread=state"], "it is a Gaussian's"),
        (["algo.mirror.actions=[1,0]", "algo.mirror.observations=[1,2,0]"], "mirroring twice"),
        (["algo.mirror.actions=[1,0]", "algo.mirror.observations=[1,0]"], "the env has 4"),
        (["algo.network.phases.starts=[1]", "algo.network.phases.feature=4"], "has 4 features"),
        (["algo.network.encoder=cnn_grid"], "a CNN needs grids"),
        (
            ["algo.network.encoder=torch.nn:Dropout"],
            "algo.network.encoder: torch.nn:Dropout failed",
        ),
        (
            ["algo.hard_seeds.probability=1", "env=cartpole_batched"],
            "starts its episodes by itself",
        ),
    ],
)
def test_what_cannot_work_is_refused_before_anything_is_written(overrides, message):
    with pytest.raises(ConfigError, match=message):
        train("run", *overrides)
    assert not Path("run").exists()
