"""What the user is told, beside the progress."""

import logging
import shlex
import signal
import traceback

from ..contracts import ConfigError, RunError
from .progress import ACTIVITIES
from .run_folder import RunFolder


def show_log(level: int = logging.INFO) -> None:
    """Print our notes, unless the caller has set up logging for them."""
    logger = logging.getLogger("drillbook")
    if not logger.hasHandlers():
        logger.addHandler(logging.StreamHandler())
        logger.setLevel(level)
        logger.propagate = False


def describe_failure(error: BaseException) -> str:
    if isinstance(error, ConfigError | RunError):
        return "\n".join([str(error), *getattr(error, "__notes__", ())])
    return "".join(traceback.format_exception(error)).rstrip()


def resume_command(folder: RunFolder) -> str:
    return f"drillbook resume {shlex.quote(str(folder.path))}"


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
            f"Continue with: {resume_command(folder)}",
        ]
    else:
        lines = [f"Finished, as {info['reason']}: {', '.join(facts)}.", f"Run: {folder.path}"]
    if row:
        largest = max(ACTIVITIES, key=lambda name: row[f"time/{name}"])
        lines.append(f"Largest share of the time: {largest} ({row[f'time/{largest}']:.0%}).")
    return "\n".join(lines)
