"""The figures over all envs."""

from collections.abc import Iterator, Mapping

from matplotlib.figure import Figure

from .aggregate import Aggregate
from .env_figures import Drawn
from .plots import Pen, Row, add_legend, curve_axes, interval_figure, seed_count
from .ranking import MOST_SHOWN, best_few


def aggregate_figures(overall: Aggregate, pens: Mapping[str, Pen], width: float) -> Iterator[Drawn]:
    title = f"Over {len(overall.scales)} envs"
    rows = [
        Row(f"{each.label} ({seed_count(each.seeds)})", each.iqm, pens[each.label].colour)
        for each in best_few(overall.methods)
    ]
    figure = interval_figure(title, width, "IQM of normalised scores", rows)
    yield "iqm", "Interquartile mean of the normalised scores", figure
    yield "profiles", "Performance profiles", _profiles(overall, pens, title, width)

    comparisons = overall.comparisons
    if len(comparisons) > MOST_SHOWN + 2:  # Then only the best method's. The table has all.
        comparisons = [each for each in comparisons if each.first == comparisons[0].first]
    rows = [
        Row(f"{each.first} > {each.second}", each.probability, pens[each.first].colour)
        for each in comparisons
    ]
    if rows:
        figure = interval_figure(title, width, "Probability of improvement", rows)
        figure.axes[0].set(xlim=(-0.03, 1.03), xticks=[0, 0.5, 1])
        figure.axes[0].axvline(0.5, color="black", linewidth=0.6, linestyle=":")
        yield "improvement", "Probability of improvement, averaged over envs", figure


def _profiles(overall: Aggregate, pens: Mapping[str, Pen], title: str, width: float) -> Figure:
    figure, axes = curve_axes(title, width, "Normalised score τ", "Share of runs above τ")
    lines = {}
    for method in best_few(overall.methods):
        pen, (x, share, low, high) = pens[method.label], overall.profile(method)
        if not method.is_baseline:
            axes.fill_between(x, low, high, step="post", color=pen.colour, alpha=0.14, linewidth=0)
        (line,) = axes.step(x, share, where="post", color=pen.colour, linestyle=pen.dashes, lw=1.3)
        lines[f"{method.label} ({seed_count(method.seeds)})"] = line
    axes.set(xmargin=0, ylim=(-0.02, 1.02))
    add_legend(figure, lines)
    return figure
