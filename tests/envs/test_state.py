import gc
import json
import weakref
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from stepping import make_learner, open_envs

from drillbook.algos.data.collector import Collector
from drillbook.algos.evaluation import play_episodes
from drillbook.contracts import ConfigError, EpisodeStart
from drillbook.envs import single
from drillbook.envs.config import EnvConfig
from drillbook.envs.wrapping import wrap_as_trained
from drillbook.runner.storage.encoding import decode, encode
from drillbook.runner.storage.upgrade import envs as upgrade

NORMALIZED = ["gymnasium.wrappers:NormalizeObservation", "gymnasium.wrappers:NormalizeReward"]
VECTOR = [each.replace(":", ".vector:") for each in NORMALIZED]
STATEFUL = {
    "gymnasium": {"id": "CartPole-v1", "wrappers": NORMALIZED},
    "in_a_factory": {"entry_point": "odd_envs:normalized_inside"},
    "own": {"id": "CartPole-v1", "wrappers": ["odd_envs:Centring", "odd_envs:Fading"]},
    "network": {"id": "CartPole-v1", "wrappers": ["odd_envs:Curious"]},
    "counters": {"entry_point": "odd_envs:Ageing"},
    "in_a_worker": {"entry_point": "odd_envs:Ageing", "wrappers": NORMALIZED, "workers": 1},
    "global_draws": {"entry_point": "odd_envs:Drawing", "kwargs": {"source": "random"}},
    "vector": {"id": "CartPole-v1", "batched": True, "wrappers": VECTOR},
    "in_a_vector": {"entry_point": "odd_envs:normalized_batch", "batched": True},
    "our_vector": {
        "entry_point": "drillbook.envs.tasks.cartpole:CartPoles",
        "batched": True,
        "wrappers": VECTOR[1:],
    },
}


def as_text(states):
    return json.dumps(encode(states, store=None))


def stop_after(steps, **config):
    """The stored states, and what would have come next."""
    with open_envs(**config) as envs:
        collector, policy = Collector(envs, 0), make_learner(envs).policy
        collector.collect(policy, steps)
        states = decode(json.loads(as_text(collector.env_states())), fetch=None)
        collector.take_statistics()
        return states, collector.collect(policy, 60), collector.take_statistics().episodes


@pytest.mark.parametrize("config", STATEFUL.values(), ids=STATEFUL)
def test_a_resume_is_exact_whatever_holds_state(config):
    states, expected, episodes = stop_after(71, **config)
    with open_envs(**config) as envs:
        collector = Collector(envs, 0)
        assert collector.load_env_states(states) == []
        found = collector.collect(make_learner(envs).policy, 60)
    assert np.array_equal(found.observations, expected.observations)
    assert np.array_equal(found.rewards, expected.rewards)
    assert collector.take_statistics().episodes == episodes != []


@pytest.mark.parametrize("name", ["gymnasium", "vector"])
@pytest.mark.parametrize("change", [{"replay_on_resume": False}, {"indices": range(1, 2)}])
def test_statistics_are_kept_where_no_episode_is_replayed_or_the_split_changes(name, change):
    def means(wrappers):
        statistics = wrappers["NormalizeObservation"]["changed"]["obs_rms"]
        return statistics["items"][statistics["keys"].index("mean")]["value"].tolist()

    states, *_ = stop_after(71, **STATEFUL[name])
    with open_envs(**STATEFUL[name], **change) as envs:
        Collector(envs, 0).load_env_states({index: states[index] for index in envs.indices})
        assert means(envs.wrapper_state(1)) == means(states[1]["wrappers"])


@pytest.mark.parametrize(("noisy", "moves"), [("reset", 0), ("step", 1), ("reward", 1)])
def test_a_replay_stops_at_the_first_difference(noisy, moves):
    robot = {"indices": range(1), "entry_point": "odd_envs:Robot", "kwargs": {"noisy": noisy}}
    states, *_ = stop_after(50, **robot)
    Path("moves").write_text("")
    with open_envs(**robot) as envs:
        assert Collector(envs, 0).load_env_states(states) == [0]
        assert envs.call("episodes") == [1]
    assert len(Path("moves").read_text()) == moves


def test_an_attribute_that_is_too_large_for_each_reset_comes_from_the_checkpoint():
    states, *_ = stop_after(71, **STATEFUL["network"])
    with open_envs(**STATEFUL["network"]) as envs:
        Collector(envs, 0).load_env_states(states)
        assert [*map(len, envs.call("diary"))] == [7100, 7100]


def test_rewards_that_a_replay_does_not_repeat_make_it_inexact():
    config = {"entry_point": "odd_envs:Giving", "wrappers": ["odd_envs:Forgetful"]}
    states, *_ = stop_after(6, **config)
    with open_envs(**config) as envs:
        assert Collector(envs, 0).load_env_states(states) == [0, 1]


def test_arguments_are_not_saved_so_secrets_stay_out_and_new_values_act(monkeypatch):
    monkeypatch.setenv("SIMULATOR_TOKEN", "hunter2hunter2")
    states, *_ = stop_after(30, entry_point="odd_envs:Ageing", kwargs={"token": "hunter2hunter2"})
    assert "hunter2" not in as_text(states)
    with open_envs(entry_point="odd_envs:Ageing", kwargs={"token": "new", "wage": 50}) as envs:
        Collector(envs, 0).load_env_states(states)
        assert envs.call("token") == ["new"] * 2
        assert min(envs.call("wage")) >= 50
        assert min(envs.call("episodes")) > 2


def test_an_env_that_cannot_take_its_attributes_back_still_resumes(monkeypatch):
    warnings = []
    monkeypatch.setattr(single.log, "warning", lambda *given: warnings.append(given))
    states, *_ = stop_after(6, entry_point="odd_envs:Handle")
    with open_envs(entry_point="odd_envs:Handle") as envs:
        assert Collector(envs, 0).load_env_states(states) == []
    assert len(warnings) == 2


@pytest.mark.parametrize("name", ["gymnasium", "in_a_factory", "own", "vector", "in_a_vector"])
def test_evaluation_has_the_trained_state_in_every_episode(name):
    def first_observations(state, seeds):
        seen = {}
        with open_envs(range(9, 10), **STATEFUL[name]) as envs:
            envs.adopt_wrappers(state)
            policy = make_learner(envs).policy
            play_episodes(envs, policy, seeds, True, 9, lambda s, o, *_: seen.setdefault(s, o))
        return seen[seeds[-1]].tolist()

    trained = stop_after(71, **STATEFUL[name])[0][0]["wrappers"]
    assert first_observations(trained, [1, 2]) == first_observations(trained, [2])
    assert first_observations(trained, [2]) != first_observations(None, [2])


def test_training_envs_get_their_own_state_back_after_an_evaluation():
    with open_envs(**STATEFUL["gymnasium"]) as envs:
        collector, policy = Collector(envs, 0), make_learner(envs).policy
        collector.collect(policy, 30)
        before = as_text(envs.wrapper_state(1))
        envs.adopt_wrappers(envs.wrapper_state(0))
        play_episodes(envs, policy, [1, 2], True, 20)
        envs.adopt_wrappers(None)
        assert as_text(envs.wrapper_state(1)) == before
        assert envs.call("update_running_mean") == [True, True]


def test_a_bare_env_is_wrapped_with_the_trained_statistics_frozen():
    with open_envs(**STATEFUL["gymnasium"]) as envs:
        Collector(envs, 0).collect(make_learner(envs).policy, 50)
        state, trained = envs.wrapper_state(0), envs.call_one(0, "obs_rms")
    env = wrap_as_trained(gymnasium.make("CartPole-v1"), EnvConfig(**STATEFUL["gymnasium"]), state)
    env.reset(seed=0)
    seen = [env.step(0)[0] for _ in range(3)][-1]
    expected = (env.unwrapped.state - trained.mean) / np.sqrt(trained.var + 1e-8)
    np.testing.assert_allclose(seen, expected, rtol=1e-5)


def test_closed_envs_are_freed_without_a_garbage_collection():
    """The process exits without one, and native simulators then report a leak."""
    gc.disable()
    try:
        with open_envs(entry_point="odd_envs:Ageing", wrappers=["odd_envs:Centring"]) as envs:
            envs.reset({0: EpisodeStart(0)})
            env = weakref.ref(envs.call_one(0, "unwrapped"))
        assert env() is None
    finally:
        gc.enable()


@pytest.mark.parametrize("wrapper", ["odd_envs:Lives", "odd_envs:BaselinesLives"])
def test_a_later_life_under_a_user_s_wrapper_resumes_with_a_fresh_episode(wrapper):
    states, *_ = stop_after(4, id="CartPole-v1", wrappers=[wrapper])
    with open_envs(id="CartPole-v1", wrappers=[wrapper]) as envs:
        collector = Collector(envs, 0)
        assert collector.load_env_states(states) == [0, 1]
        collector.collect(make_learner(envs).policy, 3)


def test_evaluation_plays_whole_games_whatever_life_training_is_in():
    config = {"id": "CartPole-v1", "wrappers": ["odd_envs:BaselinesLives"]}
    trained = stop_after(4, **config)[0][0]["wrappers"]
    with open_envs(range(1), **config) as envs:
        envs.adopt_wrappers(trained)
        episodes = play_episodes(envs, make_learner(envs).policy, [1, 2], True, 99)
    assert all(3 < each.length < 99 for each in episodes)


def test_a_vector_wrapper_that_does_not_fit_our_batches_is_refused():
    with pytest.raises(ConfigError, match=r"^env.wrappers: NormalizeObservation: .* not batched"):
        open_envs(**STATEFUL["our_vector"] | {"wrappers": VECTOR})


def test_a_resume_of_format_1_names_the_wrappers_whose_state_was_not_saved(monkeypatch):
    warnings = []
    monkeypatch.setattr(upgrade.log, "warning", lambda _, names: warnings.append(names))
    lasting = [NORMALIZED[1], {"_target_": "mine:Fading"}]
    for wrappers in (["FrameStack", "gymnasium.wrappers:ClipAction"], lasting):
        config = {"env": {"wrappers": wrappers}}
        upgrade.upgrade_state({"config": config, "envs": {0: {"episode": None}}})
    assert warnings == ["gymnasium.wrappers:NormalizeReward, mine:Fading"]
