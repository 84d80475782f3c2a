"""The speed results as Markdown."""

from statistics import median

from speed_summary import DRILLBOOK, fastest_peer, figures, ratio, speed, verdict


def ratio_rows(results):
    yield "| Workload | Steps/s | Fastest peer, steps/s | Ratio | Must | Goal | Verdict |"
    yield "|---|--:|--:|--:|--:|--:|---|"
    for name, result in results.items():
        peer, sides = fastest_peer(result), result["sides"]
        yield (
            f"| `{name}` | {speed(sides[DRILLBOOK]):,.0f} | {peer}: {speed(sides[peer]):,.0f} "
            f"| **{ratio(result):.2f}×** | {result['must']}× | {result['goal']}× "
            f"| {verdict(result)} |"
        )


def side_rows(results):
    yield "| Workload | Side | Median steps/s | Each turn | Median start-up, s |"
    yield "|---|---|--:|---|--:|"
    for name, result in results.items():
        for title, side in result["sides"].items():
            turns = " · ".join(f"{figure:,.0f}" for figure in figures(side))
            startup = median(figures(side, "startup_seconds"))
            yield f"| `{name}` | {title} | {speed(side):,.0f} | {turns} | {startup:.1f} |"


def notes(results):
    machines = {f"{result['cpu']}, {result['cores']} cores" for result in results.values()}
    yield f"- Measured on {'; '.join(sorted(machines))}."
    for name, result in results.items():
        for title, side in result["sides"].items():
            if side.get("difference"):
                yield f"- `{name}`: {title} {side['difference']}"


def as_markdown(results):
    return "\n\n".join("\n".join(block(results)) for block in (ratio_rows, side_rows, notes))
