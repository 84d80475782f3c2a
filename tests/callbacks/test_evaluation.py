import json

import pytest
from running import assert_same_run, episodes, rows, timeless_rows, train, weights
from watched_envs import own_env

import drillbook
from drillbook.runner.cli import main

CLIPPED = "env.wrappers=[{_target_: gymnasium.wrappers.ClipReward, max_reward: 0.25}]"


def evaluations(folder, key="return"):
    return {row["steps"]: row[f"eval/{key}"] for row in rows(folder) if "eval/return" in row}


@pytest.mark.parametrize(
    "env", [["env=pendulum"], own_env("GloballyRandom")], ids=["own", "global"]
)
def test_evaluation_never_changes_the_training_stream(env):
    plain = train("plain", *env)
    scored = train("scored", *env, "eval.every=64", "eval.episodes=2", "eval.deterministic=false")
    assert list(evaluations(scored)) == [64, 128, 192, 256]
    trained = [{k: v for k, v in r.items() if "eval/" not in k} for r in timeless_rows(scored)]
    assert trained == timeless_rows(plain)
    assert episodes(scored) == episodes(plain)
    assert weights(scored).equal(weights(plain))


@pytest.mark.parametrize(
    ("keys", "steps"),
    [(["eval.every=150"], [192, 256]), (["eval.final=true"], [256]), (["eval.every=0"], [])],
)
def test_when_evaluations_happen(keys, steps):
    assert list(evaluations(train("run", *own_env("Counting"), "log.every=1000", *keys))) == steps


def test_evaluation_envs_have_their_own_arguments():
    run = train("run", *own_env("Counting", reward=2), "eval.final=true", "eval.kwargs.length=9")
    assert evaluations(run) == {256: 18}
    assert set(episodes(run)) == {(10, 5)}


def test_wrong_arguments_of_evaluation_envs_are_refused():
    with pytest.raises(drillbook.ConfigError, match=r"eval\.kwargs: .*Did you mean length"):
        train("run", *own_env("Counting"), "eval.final=true", "eval.kwargs.lenght=9")


def test_a_simulator_that_exists_once_is_evaluated_on_the_training_env():
    keys = [*own_env("OneOfAKind"), "num_envs=1", "eval.every=64", "eval.episodes=3"]
    run = train("run", *keys, "eval.on_training_env=true")
    assert evaluations(run) == dict.fromkeys([64, 128, 192, 256], 5)
    # Each iteration starts afresh, and ends with four steps that make no episode.
    assert episodes(run) == [(5, 5)] * 4 * 12
    with pytest.raises(AssertionError, match="already running"):
        train("second", *keys)


def assert_ranks_agree(keys, on_two=()):
    # Ranks draw other minibatches, so the weights must stay as they are.
    keys = [*keys, "eval.every=64", "algo.lr=1e-30"]
    one, two = train("one", *keys), train("two", *keys, *on_two, "launcher.num_cpu=2")
    assert evaluations(two) == evaluations(one) != {}
    assert episodes(two) == episodes(one)
    return two


def test_two_ranks_score_film_and_finish_like_one():
    finish = "callbacks=[{_target_: watched_envs.Counter, finish_at: 2}]"
    filmed = ["wandb.mode=offline", "wandb.video.every=128"]
    two = assert_ranks_agree([*own_env("RandomlyBuilt"), "eval.episodes=3", finish], filmed)
    assert list(evaluations(two)) == [64, 128]
    assert len(list(two.glob("wandb/offline-run-*/**/*.mp4"))) == 1


def test_two_ranks_agree_with_one_on_the_training_envs():
    assert_ranks_agree(["eval.episodes=1", "eval.on_training_env=true", "eval.deterministic=false"])


def test_a_batched_env_plays_the_same_episodes_each_time():
    keys = ["env.batched=true", "algo.lr=1e-30", "algo.normalize_observations=false"]
    run = train("run", *keys, "eval.every=64", "eval.episodes=3", "eval.deterministic=false")
    assert len(set(evaluations(run).values())) == 1


@pytest.mark.parametrize("wrappers", [[], [CLIPPED]], ids=["plain", "clipped rewards"])
def test_an_endless_episode_is_cut_with_its_raw_score(wrappers, capfd, caplog):
    keys = ["eval.final=true", "eval.episodes=4", "eval.max_steps=21", "log.info=[count]"]
    run = train("run", *own_env("EndlessIfOdd", reward=2), *wrappers, *keys)
    said = capfd.readouterr().err + caplog.text
    assert "2 of 4 evaluation episodes had not ended, and were cut at eval.max_steps=21" in said
    final = rows(run)[-1]
    assert (final["eval/return"], final["eval/return_std"], final["eval/length"]) == (26, 16, 13)
    assert final["eval/success_rate"] == 0.5
    assert final["eval/info/count"] == 5


def test_a_cut_atari_game_has_its_raw_score_and_does_not_run_into_the_next(capfd):
    game = ["env=atari", "env.id=SpaceInvaders", "algo.network.encoder=cnn_tiny", "steps=64"]
    run = train("run", *game, "eval.deterministic=false")

    def play(*keys):
        capfd.readouterr()
        assert main(["eval", str(run), "--json", *keys]) == 0
        return json.loads(capfd.readouterr().out)["per_episode"]

    # An episode that ends with the first life tells at which step that is lost.
    one_life = "env.wrappers=[watched_envs.OneLife]"
    (life,) = play("seed=1", "--episodes=1", one_life)
    cap = f"eval.max_steps={life['length']}"
    cut, following = play("seed=1", "--episodes=2", cap)
    assert cut["capped"]
    assert cut["return"] == life["return"] > 0
    assert cut["return"] % 5 == 0
    assert [following] == play("seed=2", "--episodes=1", cap)


def test_the_best_checkpoint_survives_pruning():
    keys = ["eval.every=64", "eval.episodes=1", "checkpoint.every=64", "checkpoint.keep=1"]
    run = train("run", *own_env("Scripted"), "eval.kwargs.returns=[1,3,3,2]", *keys)
    assert len(list(run.glob("checkpoints/step-*"))) == 2
    assert weights(run, best=True).equal(weights(run, checkpoint=128))
    assert not weights(run, best=True).equal(weights(run))


@pytest.mark.parametrize("where", ["eval.on_training_env=false", "eval.on_training_env=true"])
def test_evaluation_resumes_exactly(where):
    keys = ["eval.every=64", "eval.episodes=2", "checkpoint.every=64", "checkpoint.keep=9", where]
    whole, resumed = train("whole", *keys), train("resumed", *keys)
    drillbook.resume(resumed, checkpoint=128)
    assert_same_run(whole, resumed)
    assert weights(resumed, best=True).equal(weights(whole, best=True))


def test_the_evaluation_s_env_goes_on_counting_after_a_resume():
    keys = ["env=gym", "env.entry_point=toys:Keeping", "eval.every=64", "eval.episodes=1"]
    resumed = drillbook.resume(train("run", *keys, "steps=128"), ["steps=256"]).run_dir
    assert evaluations(resumed) == {64: 15, 128: 40, 192: 65, 256: 90}


def test_info_values_become_metrics():
    run = train("run", *own_env("Counting", length=3), "log.info=[count,absent]")
    final = rows(run)[-1]
    assert final["info/count"] == 3
    assert "info/absent" not in final
    assert 0 < final["episode/success_rate"] < 1
    assert set(drillbook.load_results(run)["count"]) == {3}
