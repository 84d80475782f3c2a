"""Each loss against a second calculation, and each learner on a task whose answer is known."""

import numpy as np
import pytest
import torch
from replay_toys import train
from running import info, rows
from stepping import make_learner, open_envs
from torch.distributions import Normal, TanhTransform, TransformedDistribution
from torch.testing import assert_close

import drillbook
from drillbook.algos.data.collector import Collector
from drillbook.algos.data.config import ReplayConfig
from drillbook.algos.ddpg.config import NoiseConfig
from drillbook.algos.networks.config import ContinuousNetworkConfig, OffPolicyNetworkConfig
from drillbook.contracts import Alone

SMALL = {"network": ContinuousNetworkConfig(hidden=[8, 8]), "batch_size": 32, "warmup_steps": 0}


def learner_and_batch(name, env="Pendulum-v1", **config):
    """The target networks differ from the trained ones, as they do in a run."""
    with open_envs(id=env) as envs:
        learner = make_learner(envs, name, **SMALL | config)
        learner.collect(Collector(envs, 0), 0)
    for weights in learner.target.parameters():
        weights += torch.randn_like(weights) / 2
    return learner, learner.sample(1, 0)[0]


def loss_of(learner, name, batch):
    return learner.trainer.updaters[name].loss(learner.policy, batch, {})["loss"]


def test_td3_learns_the_lesser_value_of_a_smoothed_target_action():
    learner, batch = learner_and_batch("td3", target_noise=0.9, reward_scale=2.0)
    online, target, after = learner.policy, learner.target, batch["next_observations"]
    assert batch["target_noise"].abs().max() == 0.5
    actions = (target.pi(after) + batch["target_noise"]).clamp(-1, 1)
    one, other = (critic(after, actions) for critic in target.critics)
    targets = batch["rewards"] + 0.99 * torch.minimum(one, other)
    values = [critic(batch["observations"], batch["actions"]) for critic in online.critics]
    expected = sum(torch.nn.functional.mse_loss(each, targets) for each in values)
    assert_close(loss_of(learner, "critic", batch), expected)
    assert_close(batch["rewards"], 2 * learner_and_batch("td3")[1]["rewards"])


def test_the_actor_follows_the_first_critic_and_pays_for_large_actions():
    learner, batch = learner_and_batch("td3", action_penalty=3.0)
    policy, seen = learner.policy, batch["observations"]
    expected = -policy.critics[0](seen, policy.pi(seen)).mean() + 3 * (policy.pi(seen) ** 2).mean()
    assert_close(loss_of(learner, "actor", batch), expected)


def test_weight_decay_takes_the_matrices_and_leaves_biases_and_norms():
    network = ContinuousNetworkConfig(hidden=[8, 8], layer_norm=True, action_layer=1)
    learner, batch = learner_and_batch("ddpg", weight_decay=0.01, network=network)
    for weights in learner.policy.critics.parameters():
        weights.data.fill_(0.5)
    plain = learner.critic_loss(learner.critic_forward(batch), batch, {})["loss"]
    losses = [loss_of(learner, "critic", batch), plain]
    entries = 3 * 8 + (8 + 1) * 8 + 8
    assert (losses[0] - losses[1]).item() == pytest.approx(0.01 * entries / 4 / 2, abs=1e-4)


def test_targets_are_clipped_to_what_the_rewards_can_add_up_to():
    learner, batch = learner_and_batch("ddpg", gamma=0.98, reward_bounds=[-1, 0])
    batch["rewards"] = torch.tensor([-1e3, 1e3]).repeat(16)
    assert learner.targets(batch).unique().tolist() == pytest.approx([-50, 0])


@pytest.mark.parametrize("pop_art", [True, False])
def test_pop_art_moves_the_statistics_and_keeps_the_values(pop_art):
    learner, batch = learner_and_batch("ddpg", normalize_returns=True, pop_art=pop_art)
    policy, inputs = learner.policy, (batch["observations"], batch["actions"])
    before = policy.values(*inputs)
    for _ in range(2):
        policy.update_returns(torch.tensor([-30.0, -10.0]).repeat(500), Alone(), pop_art)
    assert (policy.returns.mean, policy.returns.scale) == pytest.approx((-20, 0.1), rel=1e-3)
    assert torch.allclose(policy.values(*inputs), before, atol=1e-4) == pop_art
    errors = (policy.values(*inputs) - learner.targets(batch)) / 10
    loss = loss_of(learner, "critic", batch)
    assert_close(loss, errors.square().mean(), rtol=1e-3, atol=0)


def test_sac_agrees_with_torch_s_squashed_gaussian():
    learner, batch = learner_and_batch("sac", temperature=0.3, target_entropy=-2.0)
    policy = learner.policy

    def soft_values(critics, seen, normals):
        mean, log_std = policy.pi(seen).T
        squashed = TransformedDistribution(Normal(mean, log_std.exp()), TanhTransform())
        actions = torch.tanh(mean + log_std.exp() * normals[:, 0])
        log_probs = squashed.log_prob(actions)
        values = torch.minimum(*(each(seen, actions[:, None]) for each in critics))
        return values - 0.3 * log_probs, log_probs

    critics = learner.target.critics
    after, _ = soft_values(critics, batch["next_observations"], batch["next_normals"])
    close = {"atol": 1e-3, "rtol": 1e-3}
    assert_close(learner.targets(batch), batch["rewards"] + 0.99 * after, **close)
    values, log_probs = soft_values(policy.critics, batch["observations"], batch["normals"])
    loss = loss_of(learner, "actor", batch)
    assert_close(loss, -values.mean(), **close)
    (gradient,) = torch.autograd.grad(loss, policy.log_temperature)
    assert_close(gradient, -log_probs.mean() + 2, **close)


@pytest.mark.parametrize("double", [False, True])
def test_dqn_is_a_weighted_huber_loss(double):
    replay = ReplayConfig(size=1000, priority=0.5)
    learner, batch = learner_and_batch(
        "dqn", "CartPole-v1", huber=1.5, replay=replay, double=double
    )
    batch["weights"], batch["rewards"] = torch.rand(32), 3 * torch.randn(32)
    online, target, after = learner.policy, learner.target, batch["next_observations"]
    online.advantages[-1].bias.data[1] += 0.5
    choices = [each.values(after).argmax(1) for each in (target, online)]
    assert not choices[0].equal(choices[1])
    targets = (
        batch["rewards"] + batch["discounts"] * target.values(after)[range(32), choices[double]]
    )
    values = online.values(batch["observations"])[range(32), batch["actions"]]
    losses = torch.nn.functional.huber_loss(values, targets, "none", delta=1.5)
    loss = loss_of(learner, "critic", batch)
    assert_close(loss, (losses * batch["weights"]).mean())


def test_importance_weights_undo_the_priorities_at_the_budget_s_end():
    learner, _ = learner_and_batch("dqn", "CartPole-v1", replay=ReplayConfig(priority=1.0))
    at = learner.replay.draw(5000, np.random.default_rng(0))
    learner.sampler.update(at, lambda: np.where(at.slots == 0, 9.0, 1.0))
    batch, _, at = learner.sample(200, progress=1)
    assert (at.slots == 0).mean() == pytest.approx(0.9, abs=0.02)
    assert batch["weights"].numpy() @ (at.slots == 0) / 6400 == pytest.approx(0.5, abs=0.04)


def test_the_actor_and_the_targets_wait_for_their_turns():
    learner, batch = learner_and_batch("td3", tau=0.25)
    actor, target = learner.policy.pi[0].weight, learner.target.pi[0].weight
    actor_before, target_before = actor.clone(), target.clone()
    learner.update(batch, torch.arange(32)[None], 0)
    assert actor.equal(actor_before)
    assert target.equal(target_before)
    learner.update(batch, torch.arange(32)[None], 0)
    assert not actor.equal(actor_before)
    assert_close(target, 0.75 * target_before + 0.25 * actor)


def explored(length, epsilon=0, **noise):
    """What exploration added to the actions of an actor, by time and env."""
    with open_envs(id="Pendulum-v1") as envs:
        config = SMALL | {"noise": NoiseConfig(**{"normal": 0} | noise)}
        learner = make_learner(envs, "ddpg", **config)
        learner.policy.pi[-2].weight.data *= 0.1
        learner.explorer.epsilon = epsilon
        rollout = Collector(envs, 0).collect(learner.explorer, length)
    clean = learner.policy.pi(torch.from_numpy(rollout.observations[:-1])).detach().numpy()
    return (rollout.actions - clean)[..., 0], rollout, learner


def test_ornstein_uhlenbeck_noise_drifts_and_starts_each_episode_at_zero():
    added, _, _ = explored(600, ou=0.1, ou_theta=5.0)
    before = np.roll(added, 1, axis=0)
    before[::200] = 0
    assert np.polyfit(before.ravel(), added.ravel(), 1)[0] == pytest.approx(0.95, abs=0.02)
    assert (added - 0.95 * before).std() == pytest.approx(0.01, rel=0.06)
    assert np.abs(added[::200]).max() < 0.03 < np.abs(added[199::200]).max()


def test_normal_noise_and_uniform_actions_come_in_their_amounts():
    assert explored(400, normal=0.1)[0].std() == pytest.approx(0.1, rel=0.06)
    assert (np.abs(explored(400, epsilon=0.3)[0]) > 1e-5).mean() == pytest.approx(0.3, abs=0.04)


def test_parameter_noise_lasts_an_episode_and_adapts_to_its_effect():
    added, rollout, learner = explored(202, parameter=0.05)
    assert np.abs(added).min() > 0
    seeds = rollout.hidden_states[1:, :, -1]
    assert len(np.unique(seeds)) == 4
    assert (seeds[:200] == seeds[0]).all()
    seen, noise = torch.from_numpy(rollout.observations[:, 0]), learner.parameter_noise
    noise.std = 0.15
    distances = [noise.adapt(seen, seed, Alone()) for seed in range(500)]
    assert np.median(distances[:20]) > 0.1
    assert np.median(distances[-200:]) == pytest.approx(0.05, rel=0.2)


LEARN = ["env=gym", "algo.update_ratio=0.5", "algo.lr=0.01", "algo.batch_size=32"]


@pytest.mark.parametrize("algo", ["td3", "sac"])
def test_the_best_action_is_found_in_the_env_s_own_bounds(algo):
    config = [f"algo={algo}", "env.entry_point=toys:Aim", "algo.epsilon=0.3", "steps=768"]
    config += ["algo.reward_scale=10", "algo.replay.size=2000", "algo.actor_lr=0.003"]
    folder = train("run", *LEARN, *config, *["algo.temperature=0.02"] * (algo == "sac"))
    policy = drillbook.load_policy(folder)
    assert policy.act(0) / [10, 0.4] == pytest.approx([0.9, -0.25], abs=0.1)
    assert policy(torch.zeros(1, dtype=int))[0].detach().numpy() == pytest.approx(policy.act(0))


@pytest.mark.parametrize("options", [["algo.dueling=true"], ["algo.replay.priority=0.6"]])
def test_dqn_finds_the_true_values(options):
    config = ["algo=dqn", "env.entry_point=replay_toys:Detour", "algo.gamma=0.5", "steps=512"]
    folder = train("run", *LEARN, *config, "algo.target_every=20", "algo.epsilon=0.8", *options)
    policy = drillbook.load_policy(folder)
    assert_close(policy.values(torch.eye(2)), torch.tensor([[1.0, 2], [0, 4]]), atol=0.05, rtol=0)
    assert (policy.act(0), rows(folder)[-1]["train/updates"]) == (1, 256)


def test_advantage_learning_keeps_the_best_values_and_widens_the_gaps():
    config = ["algo=dqn", "env.entry_point=replay_toys:Detour", "algo.gamma=0.5", "steps=768"]
    config += ["algo.target_every=20", "algo.epsilon=0.8", "algo.advantage_learning=0.5"]
    values = drillbook.load_policy(train("run", *LEARN, *config)).values(torch.eye(2))
    # The true values are [[1, 2], [0, 4]].
    assert_close(values, torch.tensor([[0.0, 2], [-4, 4]]), atol=0.1, rtol=0)


def test_noisy_dqn_draws_new_noise_for_each_minibatch_and_each_network():
    network = OffPolicyNetworkConfig(hidden=[8], noisy=True)
    learner, batch = learner_and_batch("dqn", "CartPole-v1", network=network)
    drawn, train_on = [], learner.trainer.train

    def watched(*arguments):
        for each in (learner.policy, learner.target):
            drawn.append(tuple(each.advantages[-1].noise_in.tolist()))
        return train_on(*arguments)

    learner.trainer.train = watched
    learner.update(batch, torch.arange(32).view(4, 8), 0)
    assert (len(set(drawn)), learner.trainer.updates) == (8, 4)


def test_sac_s_entropy_target_may_be_given_for_each_dimension():
    slopes = []
    for keys in ({"entropy_per_action": -0.25}, {"target_entropy": -0.5}, {}):
        torch.manual_seed(0)
        learner, batch = learner_and_batch("sac", "LunarLanderContinuous-v3", **keys)
        loss = loss_of(learner, "actor", batch)
        slopes.append(torch.autograd.grad(loss, learner.policy.log_temperature)[0].item())
    assert slopes[0] == pytest.approx(slopes[1])
    assert slopes[2] != pytest.approx(slopes[0])


def test_dqn_learns_from_images():
    config = ["algo=dqn", "env.entry_point=toys:BrightSide", "algo.network.encoder=cnn_tiny"]
    folder = train("run", *LEARN, *config, "algo.lr=0.002", "steps=192", "eval.final=true")
    assert rows(folder)[-1]["eval/return"] == 1


def test_hindsight_solves_a_small_bit_flip():
    config = ["algo=her_dqn", "env=bitflip", "env.kwargs.bits=4", "algo.network.hidden=[64]"]
    config += ["steps=1024", "algo.replay.size=2000", "algo.target_every=25", "eval.final=true"]
    folder = train("run", *LEARN[1:], *config, "eval.episodes=20")
    assert rows(folder)[-1]["eval/success_rate"] >= 0.9
    assert info(folder)["parameters"] == (12 + 1) * 64 + (64 + 1) * 4
    goal = {"observation": [0] * 4, "achieved_goal": [0] * 4, "desired_goal": [0, 0, 1, 0]}
    policy = drillbook.load_policy(folder)
    assert policy.act(goal) == policy({k: torch.tensor([v]) for k, v in goal.items()}).item() == 2
