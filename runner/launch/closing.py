"""The last lines that a run prints."""

import shlex
import signal
from pathlib import Path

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
    if row:
        facts[0] += f" in {row['time']:.1f} s ({row['sps']:,.0f} steps/s)"
    for name, key in (("return", "episode/return"), ("evaluation return", "eval/return")):
        if row.get(key) is not None:
            facts.append(f"{name} {row[key]:.5g}")
    if info["status"] == "stopped":
        lines = [
            f"Stopped by {signal.Signals(info['signal']).name} and saved: {', '.join(facts)}.",
            f"Continue with: {resume_command(folder.path)}",
        ]
    else:
        lines = [f"Finished, as {info['reason']}: {', '.join(facts)}.", f"Run: {folder.path}"]
    if row:
        largest = max(ACTIVITIES, key=lambda name: row[f"time/{name}"])
        lines.append(f"Largest share of the time: {largest} ({row[f'time/{largest}']:.0%}).")
    return "\n".join(lines)
