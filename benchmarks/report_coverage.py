"""How often the 95% interval of the IQM over several envs holds the true value.

python benchmarks/report_coverage.py
"""

import numpy as np
from scipy import stats

from drillbook.runner.report.bootstrap import stratified_iqm

EXPERIMENTS = 1000
RESAMPLES = 500
SEEDS = (3, 5, 10)
CASES = [
    (3, "normal, envs alike"),
    (3, "normal, unlike levels and spreads"),
    (3, "skewed"),
    (3, "two clusters"),
    (10, "normal, unlike levels and spreads"),
]


def draw(kind: str, envs: int, seeds: int, rng: np.random.Generator) -> np.ndarray:
    levels, shape = np.linspace(0.1, 0.9, envs)[:, None], (envs, seeds)
    match kind:
        case "normal, envs alike":
            return rng.normal(0.5, 0.15, shape)
        case "skewed":
            return levels * rng.lognormal(0, 0.7, shape)
        case "two clusters":
            return 0.8 * (rng.random(shape) < 0.3 + 0.6 * levels) + rng.normal(0.1, 0.05, shape)
    return rng.normal(levels, np.resize([0.3, 0.05, 0.15], (envs, 1)), shape)


def main() -> None:
    rng = np.random.default_rng(0)
    print(f"The report's interval (the percentile interval), for {SEEDS} seeds")
    for envs, kind in CASES:
        truth = stats.trim_mean(draw(kind, envs, 100_000, rng), 0.25, axis=None)
        cells = []
        for seeds in SEEDS:
            experiments = (list(draw(kind, envs, seeds, rng)) for _ in range(EXPERIMENTS))
            estimates = [stratified_iqm(scores, RESAMPLES) for scores in experiments]
            low, high = np.transpose([(e.interval, e.percentile_interval) for e in estimates])
            cells.append("{:.0%} ({:.0%})".format(*((low <= truth) & (truth <= high)).mean(axis=1)))
        print(f"{envs:2} envs, {kind:34}", *cells, sep="  ", flush=True)


if __name__ == "__main__":
    main()
