"""A report's tables: as LaTeX for a paper, and as CSV with every digit."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .aggregate import Aggregate
from .env_summary import EnvSummary, Finals
from .metrics_file import EVALUATION_RETURN, TRAINING_RETURN
from .plots import seed_count
from .ranking import Ranking, best_few
from .statistics import Estimate
from .style import file_stems
from .summary import Report
from .typesetting import as_csv, as_latex

_INTERVAL = "+- half of its 95% confidence interval; n counts seeds."
_RETURNS = {"evaluation": EVALUATION_RETURN, "training": TRAINING_RETURN}
_SCORE_COLUMNS = ("env", "setting", "metric", "n", "failed", "provisional", "iqm", "low", "high")


@dataclass
class Table:
    name: str
    comment: str
    header: Sequence[str]  # Of the LaTeX.
    columns: Sequence[str]  # Of the CSV.
    printed: list[list[str]] = field(default_factory=list)
    data: list[list[object]] = field(default_factory=list)

    def open_section(self, heading: str) -> None:
        self.printed += [[], [heading]] if self.printed else [[heading]]


def save_tables(report: Report, folder: Path) -> list[str]:
    """Returns the files' names."""
    files = {}
    for table in _tables(report):
        if table.data:
            files[f"{table.name}.tex"] = as_latex(table.header, table.printed, table.comment)
            files[f"{table.name}.csv"] = as_csv([table.columns, *table.data])
    for name, text in files.items():
        (folder / name).write_text(text, "utf-8", "backslashreplace")
    return list(files)


def _tables(report: Report) -> Iterator[Table]:
    scores = _score_table("scores", "Final return", "Return")
    for env in report.envs:
        for ranking in env.rankings:
            _add_scores(scores, _heading(env, ranking), env, ranking)
    yield scores
    keys = list(dict.fromkeys(key for env in report.envs for key in env.metrics))
    for key, stem in zip(keys, file_stems(keys), strict=True):
        table = _score_table(f"scores-{stem}", f"Last {key}", key)
        for env in report.envs:
            _add_finals(table, env, key)
        yield table
    yield _improvement(report)
    if sum(bool(env.rankings) for env in report.envs) > 1:
        yield _overview(report)
    if report.aggregate:
        yield _aggregate(report.aggregate)


def _score_table(name: str, what: str, column: str) -> Table:
    comment = f"{what}: interquartile mean {_INTERVAL}"
    columns = (*_SCORE_COLUMNS, "mean", "std", "seeds", "values")
    return Table(name, comment, ("Setting", "n", column), columns)


def _heading(env: EnvSummary, ranking: Ranking) -> str:
    return env.label + " (training)" * (ranking.metric == "training")


def _add_scores(table: Table, heading: str, env: EnvSummary, ranking: Ranking) -> None:
    table.open_section(heading)
    decimals, key = _decimals(each.iqm for each in ranking.settings), _RETURNS[ranking.metric]
    for each in ranking.settings:
        if each.iqm:
            _add_row(table, env, key, Finals(each, each.scored, each.scores, each.iqm), decimals)
        else:
            table.printed.append([each.label + _remark(each.failures, False), "0", "–"])
            table.data.append([env.label, each.label, key, 0, each.failures, False, *[None] * 7])


def _add_finals(table: Table, env: EnvSummary, key: str) -> None:
    if finals := env.metrics.get(key):
        table.open_section(env.label)
        for each in finals:
            _add_row(table, env, key, each, _decimals(each.iqm for each in finals))


def _add_row(table: Table, env: EnvSummary, key: str, finals: Finals, decimals: int) -> None:
    label, failures, values = finals.setting.label, finals.setting.failures, finals.values
    is_provisional = not all(run.has_ended for run in finals.runs)
    printed = _plus_minus(finals.iqm, decimals)
    table.printed.append([label + _remark(failures, is_provisional), str(len(values)), printed])
    table.data.append(
        [
            *(env.label, label, key, len(values), failures, is_provisional, *_cells(finals.iqm)),
            *(values.mean(), values.std(ddof=1) if len(values) > 1 else None),
            [run.config.get("seed") for run in finals.runs if "seed" in run.config] or None,
            values.tolist(),
        ]
    )


def _improvement(report: Report) -> Table:
    table = Table(
        "improvement",
        "The probability that a seed of X ends above one of Y, with its 95% confidence interval.",
        ("X > Y", "Probability", "95% CI"),
        ("env", "first", "second", "probability", "low", "high"),
    )
    sections = [(_heading(e, r), r.comparisons) for e in report.envs for r in e.rankings]
    if overall := report.aggregate:
        sections.insert(0, (f"Over {len(overall.scales)} envs", overall.comparisons))
    for heading, comparisons in sections:
        if comparisons:
            table.open_section(heading)
        for each in comparisons:
            value, interval = each.probability.value, each.probability.interval
            limits = "[{:.2f}, {:.2f}]".format(*interval) if interval else "–"
            table.printed.append([f"{each.first} > {each.second}", f"{value:.2f}", limits])
            table.data.append([heading, each.first, each.second, *_cells(each.probability)])
    return table


def _overview(report: Report) -> Table:
    """A row for each env, and a column for each method."""
    overall = {each.label: each for each in report.aggregate.methods} if report.aggregate else {}
    rows = {
        _heading(env, env.ranking): {
            each.method: each for each in env.settings if each.iqm and not each.is_provisional
        }
        for env in report.envs
    }
    rows = {heading: row for heading, row in rows.items() if row}
    everyone = {each.method: each for row in rows.values() for each in row.values()}
    ranked = [
        everyone[method] for method in dict.fromkeys([*overall, *everyone]) if method in everyone
    ]
    methods = [each.method for each in sorted(best_few(ranked), key=lambda s: s.is_baseline)]
    comment = f"Final return: interquartile mean {_INTERVAL}"
    table = Table("overview", comment, ["Env", *methods], ["env", *methods])

    def add(heading: str, estimates: list[Estimate | None], decimals: int) -> None:
        table.printed.append([heading, *(_plus_minus(each, decimals) for each in estimates)])
        table.data.append([heading, *(each and each.value for each in estimates)])

    for heading, row in rows.items():
        estimates = [row[method].iqm if method in row else None for method in methods]
        add(heading, estimates, _decimals(estimates))
    table.printed.append([])
    if report.aggregate:
        envs = len(report.aggregate.scales)
        heading = "Normalised IQM" + f" ({envs} envs)" * (envs < len(rows))
        add(heading, [overall[m].iqm if m in overall else None for m in methods], 2)
    counts = ([len(row[m].scores) for row in rows.values() if m in row] for m in methods)
    table.printed.append(["Seeds", *(seed_count(each).removeprefix("n=") for each in counts)])
    return table


def _aggregate(overall: Aggregate) -> Table:
    table = Table(
        "aggregate",
        f"Normalised score over {len(overall.scales)} envs, {_INTERVAL}",
        ("Method", "n", "IQM", "Mean"),
        ("method", "envs", "runs", "iqm", "low", "high", "mean", "mean_low", "mean_high"),
    )
    for each in overall.methods:
        seeds = seed_count(each.seeds).removeprefix("n=")
        table.printed.append(
            [each.label, seeds, _plus_minus(each.iqm, 2), _plus_minus(each.mean, 2)]
        )
        table.data.append(
            [each.label, len(each.seeds), sum(each.seeds), *_cells(each.iqm), *_cells(each.mean)]
        )
    return table


def _remark(failures: int, is_provisional: bool) -> str:
    return " (provisional)" * is_provisional + f" ({failures} failed)" * bool(failures)


def _cells(estimate: Estimate) -> tuple[float | None, ...]:
    return (estimate.value, *(estimate.interval or (None, None)))


def _decimals(estimates: Iterable[Estimate | None]) -> int:
    """As many for all: three digits of the largest, and at least two of the smallest."""
    sizes = [math.floor(math.log10(abs(each.value))) for each in estimates if each and each.value]
    largest = max(sizes, default=0)
    return max(0, 2 - largest, min(1 - min(sizes, default=0), 4 - largest))


def _plus_minus(estimate: Estimate | None, decimals: int) -> str:
    if not estimate:
        return "–"
    text = f"{estimate.value:z.{decimals}f}".replace("-", "−")
    if not estimate.interval:
        return text
    return f"{text} ± {estimate.interval[1] - estimate.value:.{decimals}f}"
