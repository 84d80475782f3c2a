"""The last lines that a run prints."""

import shlex
import signal
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...common.handover import has_factory
from ..messages import in_ipython
from ..storage.run_folder import RunFolder
from ..training.progress import ACTIVITIES


def resume_command(folder: Path) -> str:
    if has_factory() or in_ipython():
        return f"drillbook.resume({str(folder)!r}{', env=factory' if has_factory() else ''})"
    return f"drillbook resume {shlex.quote(str(folder))}"


def describe_end(folder: RunFolder) -> str:
    info = folder.read_info()
    row = info.get("last_row", {})
    facts = [f"{info['steps']:,} steps"]
    has_trained = row and info["steps"]  # A baseline only evaluates.
    if has_trained:
        facts[0] += f" in {row['time']:.1f} s ({row['sps']:,.0f} steps/s)"
    for name, key in (("return", "episode/return"), ("evaluation return", "eval/return")):
        if row.get(key) is not None:
            facts.append(f"{name} {row[key]:.5g}")
    if info["status"] == "stopped":
        how = f"Stopped by {signal.Signals(info['signal']).name} and saved"
        where = f"Continue with: {resume_command(folder.path)}"
    else:
        how, where = f"Finished, as {info['reason']}", f"Run: {folder.path}"
    lines = [f"{how}: {', '.join(facts)}.", *_scores(info), *info.get("advice", ()), where]
    if has_trained:
        largest = max(ACTIVITIES, key=lambda name: row[f"time/{name}"])
        lines.append(f"Largest share of the time: {largest} ({row[f'time/{largest}']:.0%}).")
    return "\n".join(lines)


def _scores(info: dict[str, Any]) -> Iterator[str]:
    if returns := info.get("returns"):
        some = f"{returns['episodes']} episodes" if returns["episodes"] > 1 else "episode"
        first, last = returns["first"], returns["last"]
        yield f"Return: {first:.5g} in the first {some}, and {last:.5g} in the last {some}."
    if (best := info.get("best")) and best["steps"] != info["steps"]:
        yield f"Best checkpoint: step {best['steps']:,}, with {best['metric']} {best['score']:.5g}."
