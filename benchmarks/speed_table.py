"""The speed results as Markdown."""

from statistics import median

from speed_summary import DRILLBOOK, figures, speed


def side_rows(results):
    yield "| Workload | Side | Median steps/s | Each turn | Median start-up, s | drillbook ÷ peer |"
    yield "|---|---|--:|---|--:|--:|"
    for name, result in results.items():
        ours = speed(result["sides"][DRILLBOOK])
        for title, side in result["sides"].items():
            turns = " · ".join(f"{figure:,.0f}" for figure in figures(side))
            startup = median(figures(side, "startup_seconds"))
            workload, ratio = (
                (f"`{name}`", "") if title == DRILLBOOK else ("", f"**{ours / speed(side):.2f}×**")
            )
            cells = (workload, title, f"{speed(side):,.0f}", turns, f"{startup:.1f}", ratio)
            yield f"| {' | '.join(cells)} |"


def notes(results):
    machines = {f"{result['cpu']}, {result['cores']} cores" for result in results.values()}
    yield f"- Measured on {'; '.join(sorted(machines))}."
    for name, result in results.items():
        if result["peers_left_out"]:
            yield f"- `{name}`: {', '.join(result['peers_left_out'])} did not run."
        for title, side in result["sides"].items():
            if side.get("difference"):
                yield f"- `{name}`: {title} {side['difference']}"


def as_markdown(results):
    return "\n\n".join("\n".join(block(results)) for block in (side_rows, notes))
