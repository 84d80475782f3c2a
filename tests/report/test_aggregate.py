"""Statistics over several envs, and which runs go into them."""

import itertools

import numpy as np
import pytest
from scipy import stats

from drillbook.contracts import ConfigError
from drillbook.runner.report.bootstrap import stratified_iqm, stratified_mean
from drillbook.runner.report.normalising import read_scales
from drillbook.runner.report.runs import find_runs
from drillbook.runner.report.statistics import mean_improvement, performance_profile
from drillbook.runner.report.summary import summarise

LEVELS = np.array([[0.1], [0.5], [0.9]])
SPREADS = np.array([[0.3], [0.05], [0.15]])


@pytest.mark.parametrize("shape", [(2, 3), (3, 3), (4, 5), (7, 10)])
def test_estimates_are_those_of_their_definitions(shape):
    rng = np.random.default_rng(0)
    first, second = rng.integers(0, 12, (2, *shape)) / 10  # With ties.
    assert stratified_iqm(first).value == pytest.approx(stats.trim_mean(first, 0.25, axis=None))
    assert stratified_mean(first).value == pytest.approx(first.mean())
    wins = stats.mannwhitneyu(first, second, axis=1).statistic / shape[1] ** 2
    assert mean_improvement(first, second).value == pytest.approx(wins.mean())
    thresholds = np.array([-1, 0, 0.35, 0.5, 2])
    shares = [(first > each).mean() for each in thresholds]
    assert performance_profile(first, thresholds)[0] == pytest.approx(shares)


def test_the_percentile_interval_is_that_of_every_possible_resample():
    scores = [np.array([0.0, 0.23, 0.71]), np.array([0.11, 0.47, 1.3])]
    resamples = itertools.product(*(itertools.product(env, repeat=3) for env in scores))
    exact = [stats.trim_mean(np.concatenate(each), 0.25) for each in resamples]
    low, high = stratified_iqm(scores, 50_000).percentile_interval
    assert np.quantile(exact, 0.02) - 1e-9 <= low <= np.quantile(exact, 0.03) + 1e-9
    assert np.quantile(exact, 0.97) - 1e-9 <= high <= np.quantile(exact, 0.98) + 1e-9


def test_seeds_are_resampled_only_within_their_env():
    assert stratified_iqm([np.zeros(3), np.ones(3)]).interval == pytest.approx((0.5, 0.5))


def test_an_env_with_more_seeds_weighs_no_more():
    scores = [np.zeros(3), np.ones(9)]
    assert stratified_iqm(scores).value == stratified_mean(scores).value == pytest.approx(0.5)
    assert performance_profile(scores, np.array([0.5]))[0] == [0.5]


@pytest.mark.parametrize("seeds", [3, 5, 10])
@pytest.mark.parametrize("spreads", [0.3, SPREADS], ids=["alike", "unlike"])
def test_the_iqm_s_interval_covers_what_percentiles_alone_do_not(seeds, spreads):
    rng = np.random.default_rng(0)
    truth = stats.trim_mean(rng.normal(LEVELS, spreads, (3, 100_000)), 0.25, axis=None)
    estimates = [stratified_iqm(each, 200) for each in rng.normal(LEVELS, spreads, (400, 3, seeds))]
    widened, plain = (
        np.mean([low <= truth <= high for low, high in intervals])
        for intervals in zip(*((e.interval, e.percentile_interval) for e in estimates), strict=True)
    )
    assert 0.95 - 3 * np.sqrt(0.95 * 0.05 / 400) <= widened < 0.999
    assert plain < (0.9 if seeds == 3 else widened)


@pytest.mark.parametrize("seeds", [3, 5])
@pytest.mark.parametrize("lead", [0, 0.4])
def test_probabilities_and_profiles_cover_95_percent(seeds, lead):
    rng, trials = np.random.default_rng(0), 500
    probability = stats.norm.cdf(lead / (SPREADS * np.sqrt(2))).mean()
    share = stats.norm.sf(0.5, LEVELS + lead, SPREADS).mean()
    covered = []
    for first, second in rng.normal(LEVELS, SPREADS, (trials, 2, 3, seeds)):
        low, high = mean_improvement(first + lead, second).interval
        _, below, above = performance_profile(first + lead, np.array([0.5]))[:, 0]
        covered.append((low <= probability <= high, below <= share <= above))
    assert np.mean(covered, axis=0).min() >= 0.95 - 3 * np.sqrt(0.95 * 0.05 / trials)


@pytest.fixture
def write_scores(write_run):
    def write(algo, env, scores, keys=None, **more):
        for seed, score in enumerate(scores):
            config = {"algo.name": algo, "env.id": env, "seed": seed} | (keys or {})
            write_run([-50, score], config, evaluation=score, **more)

    return write


def normalised(report):
    return {m.label: [list(env) for env in m.scores] for m in report.aggregate.methods}


def test_random_is_0_and_the_best_seed_1(write_scores, write_baseline, report_of):
    write_scores("ppo", "A", [20, 60, 110])
    write_scores("ppo", "B", [-25, 0, 50])
    write_baseline("random", 5, {"env.id": "A"})
    write_baseline("random", 15, {"env.id": "A"})
    write_baseline("random", 10, {"env.id": "B"})  # Nothing beats it here.
    assert normalised(report_of()) == {
        "ppo": [[0.1, 0.5, 1], [0.25, 0.5, 1]],
        "random": [[-0.05, 0.05], [0.6]],
    }


def test_given_scales_replace_those(write_scores, sweep, tmp_path):
    write_scores("ppo", "A", [30], {"env.kwargs.size": 3})
    write_scores("ppo", "ALE/B-v5", [-100])
    (file := tmp_path / "scales.yaml").write_text("A: [10, 20]\nALE/B-v5: [-2e2, 0]\nC: [0, 1]")
    scales = read_scales(file)
    assert normalised(summarise(*find_runs([sweep]), scales=scales)) == {"ppo": [[2], [0.5]]}
    write_scores("ppo", "ALE/B-v4", [1])
    with pytest.raises(ConfigError, match=r"no line for ALE/B-v4\. Did you mean ALE/B-v5"):
        summarise(*find_runs([sweep]), scales=scales)


@pytest.mark.parametrize("text", ["A: 5", "A: [2, 1]", "A: [0, 1,000]", "A: [0, .inf]", "# none"])
def test_a_scale_that_is_none_is_refused(tmp_path, text):
    (tmp_path / "scales.yaml").write_text(text)
    with pytest.raises(ConfigError, match=r"scales\.yaml"):
        read_scales(tmp_path / "scales.yaml")


def test_a_method_is_the_same_on_every_env_whatever_its_recipe_chose(write_scores, report_of):
    for env, batch in (("A", 64), ("B", 512)):
        for clip in (1, 2):
            write_scores("ppo", env, [1], {"algo.batch": batch * clip, "algo.clip": clip})
        write_scores("sac", env, [1], {"use_recipes": True, "algo.lr": 1 / batch})
        write_scores("sac", env, [1], {"use_recipes": False})
    assert set(normalised(report_of())) == {
        *("ppo clip=1", "ppo clip=2", "sac use_recipes=true", "sac use_recipes=false")
    }


def test_monitor_folders_are_one_method_on_every_env(write_monitor, report_of):
    for algo, env in itertools.product(["a2c", "dqn"], ["A-v0", "B-v0"]):
        write_monitor(f"{algo}/{env}_1/monitor.csv", "1,1,1", env)
    assert set(normalised(report_of())) == {"a2c", "dqn"}


def test_what_lacks_a_score_is_named_and_left_out(write_scores, report_of):
    for algo, envs in {"ppo": "ABCD", "trpo": "ABC", "sac": "AB"}.items():
        for env in envs:
            write_scores(algo, env, [1])
    write_scores("sac", "C", [1], status="stopped")
    write_scores("trpo", "E", [1])
    write_scores("a2c", "A", [1])
    for env in "ABC":
        write_scores("dqn", env, [1])
    overall = report_of().aggregate
    assert list(overall.scales) == ["A", "B", "C"]
    assert [note.partition(": ")[2] for note in overall.notes[:2]] == ["D; E.", "a2c; sac."]


def test_an_env_on_which_every_seed_failed_counts_against_a_method(write_scores, report_of):
    for env in "AB":
        write_scores("steady", env, [50, 50])
    write_scores("risky", "A", [50, 50])
    write_scores("risky", "B", [50, 50], status="failed")
    report = report_of()
    assert normalised(report)["risky"] == [[1, 1], [0, 0]]
    assert report.aggregate.comparisons[0].probability.value == 0.75


def test_one_env_has_no_aggregate(write_scores, report_of):
    write_scores("ppo", "A", [1, 2, 3])
    assert report_of().aggregate is None
