"""Compares methods over several envs, by their normalised scores (Agarwal et al., 2021)."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, combinations_with_replacement

import numpy as np

from .bootstrap import BootstrapEstimate, stratified_iqm, stratified_mean
from .env_summary import EnvSummary
from .normalising import Scale, scale_of
from .ranking import Comparison, Setting, best_few
from .statistics import MIN_SEEDS, Floats, mean_improvement, performance_profile


@dataclass(frozen=True)
class Method:
    label: str
    is_baseline: bool
    scores: list[Floats]  # Normalised: the seeds of each env.
    iqm: BootstrapEstimate
    mean: BootstrapEstimate

    @property
    def seeds(self) -> list[int]:
        return [len(env) for env in self.scores]


@dataclass(frozen=True)
class Aggregate:
    scales: dict[str, Scale]  # By env, in the order of each method's scores.
    methods: list[Method]  # The best first.
    comparisons: list[Comparison]
    notes: list[str]

    def profile(self, method: Method) -> Floats:
        """Rows of threshold, share of runs above it, low and high: a point wherever it steps."""
        everyone = np.concatenate([env for each in self.methods for env in each.scores])
        margin = np.ptp(everyone) / 50 or 1
        ends = [everyone.min() - margin, everyone.max() + margin]
        thresholds = np.union1d(np.concatenate(method.scores), ends)
        return np.array([thresholds, *performance_profile(method.scores, thresholds)])


def aggregate(envs: Sequence[EnvSummary], given: Mapping[str, Scale]) -> Aggregate | None:
    """None unless some method that learns has a final score on two envs or more."""
    results: dict[str, dict[str, Setting]] = defaultdict(dict)  # By method, then by env.
    for env in envs:
        for setting in env.settings:
            if setting.is_decided and np.isfinite(env.failure_score):
                results[setting.method][env.label] = setting
    learners = [each for each in results.values() if not any(s.is_baseline for s in each.values())]
    shared = _shared_envs([frozenset(each) for each in learners])
    if not shared:
        return None
    used = [env for env in envs if env.label in shared]
    scales = {env.label: scale_of(env, given) for env in used}

    methods = []
    for label, settings in results.items():
        if shared <= settings.keys():
            scores = [
                scales[env.label].normalised(_scores(settings[env.label], env)) for env in used
            ]
            is_baseline = settings[used[0].label].is_baseline
            iqm, mean = stratified_iqm(scores), stratified_mean(scores)
            methods.append(Method(label, is_baseline, scores, iqm, mean))
    methods.sort(key=lambda method: -method.iqm.value)
    standings = {m.label: [results[m.label][env].standings for env in scales] for m in methods}
    comparisons = [
        Comparison(a.label, b.label, mean_improvement(standings[a.label], standings[b.label]))
        for a, b in combinations(best_few(methods), 2)
    ]
    return Aggregate(scales, methods, comparisons, _notes(envs, scales, methods))


def _shared_envs(by_method: Sequence[frozenset[str]]) -> frozenset[str]:
    """Those that give the largest table without a gap, and one that compares before any other."""
    counts = Counter(by_method)

    def merit(envs: frozenset[str]) -> tuple[bool, int, list[str]]:
        methods = sum(count for each, count in counts.items() if envs <= each)
        return methods > 1, methods * len(envs), sorted(envs)

    overlaps = {a & b for a, b in combinations_with_replacement(counts, 2)}
    return max((envs for envs in overlaps if len(envs) > 1), key=merit, default=frozenset())


def _scores(setting: Setting, env: EnvSummary) -> Floats:
    """To leave out an env on which every seed failed would flatter the method."""
    return setting.scores if setting.iqm else np.full(setting.failures, env.failure_score)


def _notes(
    envs: Sequence[EnvSummary], scales: dict[str, Scale], methods: list[Method]
) -> list[str]:
    kept = {method.label for method in methods}
    everyone = {setting.method for env in envs if env.label in scales for setting in env.settings}
    findings = {
        "Envs left out, as not every method has a final score there": [
            env.label for env in envs if env.label not in scales
        ],
        "Methods left out, as they lack a final score on some env": sorted(everyone - kept),
        f"Too few seeds for an interval, which needs {MIN_SEEDS} on every env": [
            method.label for method in methods if min(method.seeds) < MIN_SEEDS
        ],
        "Every normalised score is 0 where no run ends above the lowest return": [
            env for env, scale in scales.items() if scale.low == scale.high
        ],
    }
    return [f"{finding}: {'; '.join(names)}." for finding, names in findings.items() if names]
