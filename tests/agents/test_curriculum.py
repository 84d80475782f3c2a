import pytest
from running import episodes, info, rows, train

from drillbook.contracts import ConfigError
from drillbook.runner.training.callbacks.curriculum import lesson_probabilities

LEVELS = ["env=gym", "env.entry_point=option_toys:Levels", "algo.epochs=1", "steps=2560"]


@pytest.mark.parametrize(
    ("frontier", "chances"),
    [(0, [1]), (1, [0.75, 0.25]), (2, [0.5, 0.25, 0.25]), (3, [0, 0.5, 0.25, 0.25])],
)
def test_chances_by_hand(frontier, chances):
    assert lesson_probabilities(frontier, [0.25, 0.25, 0.5]).tolist() == chances


def test_it_stays_at_a_lesson_that_is_not_passed_and_goes_back_to_earlier_ones():
    lessons = "curriculum.lessons=[{level:0},{level:1},{level:2},{level:3}]"
    folder = train("run", *LEVELS, lessons, "curriculum.iterations=2", "eval.final=true")
    played = [score for score, _ in episodes(folder)]
    assert set(played[:128]) == {0}
    assert set(played[-1280:]) == {0, 1, 2}
    # An env's last episode of one draw has begun before the next.
    assert all(len(set(played[at + 4 : at + 128])) == 1 for at in range(0, 2560, 128))
    last = rows(folder)[-1]
    assert [last.get(f"curriculum/{n}/success_rate") for n in range(4)] == [1, 1, 0, None]
    assert (last["curriculum/passed"], last["eval/return"]) == (2, 9)


@pytest.mark.parametrize("finish", [False, True])
def test_the_last_lesson_finishes_the_run_or_stays(finish):
    config = ["curriculum.lessons=[{level:4},{level:5}]", "curriculum.score=return"]
    config += ["curriculum.threshold=[3,4.5]", "curriculum.iterations=1", "curriculum.shares=[1]"]
    folder = train("run", *LEVELS, *config, f"curriculum.finish={finish}", "steps=320")
    assert info(folder)["steps"] == (128 if finish else 320)
    assert episodes(folder)[-1][0] == 5


def test_what_cannot_work_is_told_why():
    with pytest.raises(ConfigError, match="it lists 2, for 1 lessons"):
        train("run", "curriculum.lessons=[{a:1}]", "curriculum.threshold=[1,2]")
    with pytest.raises(ConfigError, match="starts its episodes by itself"):
        train("run", "curriculum.lessons=[{a:1}]", "env=cartpole_batched")
    with pytest.raises(ConfigError, match="judge lessons by their return"):
        train("run", "curriculum.lessons=[{count:1}]", "env=gym", "env.entry_point=toys:Counting")


@pytest.mark.parametrize(("threshold", "passed"), [(0.9, 0), (0.2, 1)])
def test_short_episodes_do_not_crowd_out_long_ones(threshold, passed):
    config = ["env=gym", "env.entry_point=odd_envs:Gamble", "curriculum.lessons=[{level:0}]"]
    config += ["num_envs=64", "algo.batch_size=1024", "algo.minibatch_size=1024", "algo.epochs=1"]
    folder = train("run", *config, f"curriculum.threshold={threshold}", "steps=16384")
    assert rows(folder)[-1]["curriculum/passed"] == passed
    assert rows(folder)[-1]["steps"] > 64 * 100


def test_nor_do_they_reach_a_stopping_return():
    config = ["env=gym", "env.entry_point=odd_envs:Gamble", "stop.mean_return=0.9", "log.window=20"]
    config += ["num_envs=64", "algo.batch_size=1024", "algo.minibatch_size=1024", "algo.epochs=1"]
    assert info(train("run", *config, "steps=8192"))["reason"] == "the budget is used"
