import numpy as np
import pytest
from stepping import make_learner, open_envs

from drillbook.algos.data.collector import Collector
from drillbook.contracts import EpisodeStart
from drillbook.envs import vector
from drillbook.runner.training.episode_metrics import summarize

KINDS = {
    "single": {"entry_point": "odd_envs:Giving"},
    "batched": {"entry_point": "odd_envs:Givings", "batched": True},
    "team": {"entry_point": "odd_envs:GivingTeam", "library": "pettingzoo"},
}
SHAPING = {
    "single": {"_target_": "ScaleReward", "offset": 10},
    "batched": {"_target_": "gymnasium.wrappers.vector:ClipReward", "min_reward": 11},
    "team": "odd_envs:TeamBonus",
}


def logged(kind, keys, infos=({},), wrappers=()):
    with open_envs(**KINDS[kind], kwargs={"infos": infos}, wrappers=wrappers, logged=keys) as envs:
        collector = Collector(envs, 0)
        policy = make_learner(envs, "ippo" if kind == "team" else "ppo").policy
        collector.collect(policy, 7)
        states = collector.env_states()
        earlier = collector.take_statistics().episodes
    with open_envs(**KINDS[kind], kwargs={"infos": infos}, wrappers=wrappers, logged=keys) as envs:
        collector = Collector(envs, 0)
        assert collector.load_env_states(states) == []
        collector.collect(policy, 3)
    episodes = [each for *_, each in earlier + collector.take_statistics().episodes]
    assert len(episodes) == 4
    return summarize(episodes, keys)


@pytest.mark.parametrize("shaped", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_no_key_of_a_user_s_info_has_a_hidden_meaning(kind, shaped):
    info = dict.fromkeys(["raw_return", "shaped_return", "game_goes_on", "return_before"], 0.5)
    row = logged(kind, [*info], [info], [SHAPING[kind]] * shaped)
    assert (row["return"], row["length"], "return_before" in row) == (4, 4, False)
    assert [row[f"info/{key}"] for key in info] == [0.5] * 4


@pytest.mark.parametrize("kind", KINDS)
def test_the_logged_return_is_the_env_s_own_under_a_reward_wrapper(kind):
    row = logged(kind, ["shaped_return"], wrappers=[SHAPING[kind]])
    assert (row["return"], row["info/shaped_return"]) == (4, 44)


@pytest.mark.parametrize("kind", KINDS)
def test_a_value_is_logged_as_last_sum_and_maximum_and_success_in_both_meanings(kind):
    infos = [{"cost": cost, "success": cost == 5} for cost in (2, 5, 0, 1)]
    infos[2]["crash"] = True
    assert logged(kind, ["cost", "crash"], infos) == {
        **{"return": 4, "length": 4},
        **{"success_rate": 0, "success_rate_at_end": 0, "success_rate_any_step": 1},
        **{"info/cost": 1, "info/cost/last": 1, "info/cost/sum": 8, "info/cost/max": 5},
        **{"info/crash/last": 1, "info/crash/sum": 1, "info/crash/max": 1},
    }


@pytest.mark.parametrize("kind", KINDS)
def test_a_misspelt_name_gets_a_message(kind, monkeypatch):
    warnings = []
    monkeypatch.setattr(vector.log, "warning", lambda text, *given: warnings.append(text % given))
    logged(kind, ["cots"], [{"cost": 1}])
    assert "info['cots']. Did you mean cost?" in warnings[0]


@pytest.mark.parametrize(
    ("lives", "wrappers"), [(3, []), (1, ["gymnasium.wrappers.vector:NormalizeReward"])]
)
def test_envpool_s_lives_log_one_game_with_its_unclipped_score(lives, wrappers):
    kwargs = {"episodic_life": lives > 1, "reward_clip": True}
    config = {"library": "envpool", "batched": True, "id": "SpaceInvaders-v5", "kwargs": kwargs}
    with open_envs(range(1), **config, wrappers=wrappers) as envs:
        envs.reset({0: EpisodeStart(0)})
        endings, steps = [], 0
        while not any(endings):
            steps += not envs.latest.autoreset[0]
            if ended := envs.step(np.array([1])):
                endings.append(ended[0])
                digits = envs.infos()[0]["ram"][[102, 104]]  # The game keeps its own score.
                envs.reset({0: EpisodeStart(0)})
    assert (len(endings), endings[-1].length) == (lives, steps)
    assert endings[-1].score == int(digits.tobytes().hex()) > 100


@pytest.mark.parametrize(
    ("wrapper", "expected"), [("Lives", [(3, 3), (4, 3), (2, 1)]), ("BaselinesLives", [(9, 7)])]
)
def test_a_user_s_lives_log_each_life_s_own_score_or_whole_games(wrapper, expected):
    config = {"id": "CartPole-v1", "kwargs": {"max_episode_steps": 9}}
    with open_envs(range(1), **config, wrappers=[f"odd_envs:{wrapper}"]) as envs:
        envs.reset({0: EpisodeStart(0)})
        episodes = []
        for step in range(7):
            if ended := envs.step(np.array([step % 2])):
                episodes += filter(None, ended.values())
                envs.reset({0: EpisodeStart(0)})
    assert [(each.score, each.length) for each in episodes] == expected
