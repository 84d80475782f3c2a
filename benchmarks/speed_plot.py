"""Draws the speed results: a panel per workload, a bar per side, a dot per turn."""

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter
from speed_summary import DRILLBOOK, fastest_peer, figures, ratio, speed


def draw_workload(axes, name, result):
    sides = sorted(result["sides"].items(), key=lambda item: speed(item[1]))
    for row, (title, side) in enumerate(sides):
        turns = figures(side)
        axes.barh(row, speed(side), color="#1f6fb2" if title == DRILLBOOK else "#b8bec6")
        axes.plot(turns, [row] * len(turns), "k.", markersize=3)
        axes.text(max(turns), row, f"  {speed(side):,.0f}", verticalalignment="center")
    axes.set_yticks(range(len(sides)), [title for title, _ in sides])
    axes.set_title(f"{name}: {ratio(result):.2f}× {fastest_peer(result)}", loc="left")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.margins(x=0.12)
    axes.spines[["top", "right"]].set_visible(False)


def write_plot(results, path):
    bars = [len(result["sides"]) for result in results.values()]
    figure = Figure(figsize=(8, 0.4 + 0.6 * len(bars) + 0.3 * sum(bars)), layout="constrained")
    panels = figure.subplots(len(bars), squeeze=False, height_ratios=bars)[:, 0]
    for axes, (name, result) in zip(panels, results.items(), strict=True):
        draw_workload(axes, name, result)
    panels[-1].set_xlabel("Env steps per second (bar: median; dots: turns)")
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=130)
