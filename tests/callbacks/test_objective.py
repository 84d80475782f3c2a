import pytest
from judged_envs import judged_env
from running import assert_same_run, info, rows, train, weights

import drillbook
from drillbook.runner.training.episode_metrics import wilson_interval

# An evaluation for each of six iterations.
RISKY = [
    *judged_env("Risky"),
    *("steps=384", "eval.every=64", "eval.episodes=1", "log.info=[cost,crashed]"),
    *("eval.kwargs.returns=[9,2,5,8,4,3]", "eval.kwargs.costs=[7,1,3,6,0,2]"),
]
LIMIT = "objective.at_most={eval/info/cost/sum: 3}"


@pytest.mark.parametrize(
    ("keys", "steps", "score"),
    [
        ([], 64, 9),
        ([LIMIT], 192, 5),
        ([LIMIT, "objective.direction=min"], 128, 2),
        (["objective.metric=eval/info/cost", "objective.direction=min"], 320, 0),
        (["objective.metric=eval/info/cost", "objective.at_least={eval/return: 8.5}"], 64, 7),
    ],
)
def test_the_best_checkpoint_goes_by_the_objective(keys, steps, score):
    run = train("run", *RISKY, *keys)
    assert (info(run)["best"]["steps"], info(run)["best"]["score"]) == (steps, score)
    assert weights(run, best=True).equal(weights(run, checkpoint=steps))


def test_no_checkpoint_is_the_best_outside_the_limits():
    run = train("run", *RISKY, "objective.at_least={eval/info/cost: 8}", "stop.patience=2")
    assert (info(run)["steps"], info(run)["best"]) == (384, None)
    assert "none had eval/info/cost at least 8. The last has 2." in info(run)["advice"][-1]
    with pytest.raises(drillbook.ConfigError, match="within the objective's limits"):
        drillbook.load_policy(run, best=True)


@pytest.mark.parametrize(
    ("keys", "steps"),
    [
        (["stop.score=5"], 192),
        (["stop.mean_return=5"], 192),
        (["stop.score=2", "objective.direction=min"], 128),
        (["stop.patience=2"], 320),
    ],
)
def test_stopping_rules_keep_to_the_limits(keys, steps):
    assert info(train("run", *RISKY, LIMIT, *keys))["steps"] == steps


def test_a_callback_s_metric_needs_no_evaluation_and_all_ranks_go_by_it():
    keys = ["callbacks=[judged_envs.Parabola]", "objective.metric=mine/error", "steps=640"]
    run = train("run", *keys, "objective.direction=min", "stop.patience=2", "launcher.num_cpu=2")
    assert (info(run)["best"]["steps"], info(run)["steps"]) == (192, 320)


def test_training_episodes_count_once_the_window_is_full():
    keys = [*judged_env("Risky", returns="[1]"), "objective.metric=episode/return", "stop.score=1"]
    assert info(train("run", *keys, "log.window=100"))["steps"] == 128


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (["objective.metric=eval/retrun"], "objective.metric: .* Did you mean eval/return"),
        (["objective.at_most={eval/info/cost/summ: 1}"], "Did you mean eval/info/cost/sum"),
        (["stop.score=1", "eval.every=0", "eval.final=true"], "stop.score: .*Set eval.every"),
        ([LIMIT, "eval.every=0"], "objective: it goes by evaluations"),
        ([LIMIT, "objective.at_least={eval/info/cost/sum: 4}"], "at least 4 and at most 3"),
    ],
)
def test_an_objective_that_cannot_be_met_is_refused(keys, message):
    with pytest.raises(drillbook.ConfigError, match=message):
        train("run", *RISKY, *keys)


def test_a_learner_s_metric_that_never_comes_is_named_once(caplog):
    train("run", "objective.metric=train/entropi")
    assert caplog.text.count("which is not logged so far. Did you mean train/entropy?") == 1


def test_rates_come_with_intervals():
    (*_, last) = rows(train("run", *RISKY, "steps=64", "eval.episodes=6"))
    assert last["eval/info/crashed/max"] == pytest.approx(1 / 3)
    bounds = [last[f"eval/info/crashed/max_{each}"] for each in ("low", "high")]
    assert bounds == pytest.approx([0.0968, 0.7000], abs=1e-4)
    assert "eval/info/cost/max_high" not in last
    # At a rate of 0, the upper bound is z² / (n + z²).
    assert wilson_interval(0, 100) == (0, pytest.approx(3.8415 / 103.8415, abs=1e-5))


def test_eval_seed_fixes_the_episodes_over_the_seeds_of_training():
    def score(name, *keys):
        run = train(name, *judged_env("Lottery"), "steps=64", "eval.final=true", *keys)
        return rows(run)[-1]["eval/return"]

    fixed = score("a", "seed=1", "eval.seed=0")
    assert score("b", "seed=2", "eval.seed=0", "num_envs=2") == fixed
    assert fixed not in (score("c", "seed=2", "eval.seed=50"), score("d", "seed=1"))


@pytest.mark.parametrize("keys", [[], ["eval.every=128"]])
def test_fine_tuning_evaluates_at_step_0_and_trains_as_it_would_without(keys):
    parent = train("parent", "eval.final=true")
    child = train("child", f"init_from={parent}", "eval.final=true", *keys)
    first, *others = rows(child)
    assert (first["steps"], first["eval/return"]) == (0, rows(parent)[-1]["eval/return"])
    assert [row["steps"] for row in others] == [64, 128, 192, 256]
    assert weights(child).equal(weights(train("plain", f"init_from={parent}")))


@pytest.mark.parametrize("algo", ["ppo", "dqn"])
def test_the_start_of_fine_tuning_can_be_the_best_and_resumes_exactly(algo):
    keys = [f"algo={algo}", "use_recipes=false", "steps=128", "wandb.mode=disabled"]
    keys += [*judged_env("Signal", fault="flat"), "launcher.threads=1", "algo.batch_size=64"]
    parent = drillbook.train([*keys, "hydra.run.dir=parent"]).run_dir
    keys += [f"init_from={parent}", "eval.every=64", "stop.mean_return=0"]
    child = drillbook.train([*keys, "hydra.run.dir=child"]).run_dir
    assert (info(child)["best"]["steps"], info(child)["steps"] >= 64) == (0, True)
    assert weights(child, best=True).equal(weights(parent))
    drillbook.resume(child, [], checkpoint=0)
    assert_same_run(child, child / "superseded" / "1")
