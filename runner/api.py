"""The commands, from Python."""

import os
from collections.abc import Sequence
from pathlib import Path

from ..contracts import RunError
from .cli import parse
from .commands.resume import resume as resume_parsed
from .commands.train import train as train_parsed
from .launch.launcher import Result
from .messages import show_log


def train(overrides: Sequence[str] = ()) -> Result:
    """Do what `drillbook train` does with these arguments.

    Bad input raises `ConfigError`, and a failed run raises too. A run that a signal stopped is
    saved, and then raises `SystemExit`, so that the calling program stops as well.
    """
    show_log()
    return _checked(train_parsed(parse(["train", *overrides])))


def resume(
    run_dir: str | os.PathLike[str],
    overrides: Sequence[str] = (),
    *,
    checkpoint: int | None = None,
    trust: bool = False,
) -> Result:
    """Do what `drillbook resume` does. It ends in the same ways as `train`."""
    show_log()
    flags = [] if checkpoint is None else [f"--checkpoint={checkpoint}"]
    flags += ["--trust"] if trust else []
    arguments = ["resume", str(Path(run_dir).absolute()), *overrides, *flags]
    return _checked(resume_parsed(parse(arguments)))


def _checked(result: Result) -> Result:
    if result.exit_status > 128:
        raise SystemExit(result.exit_status)
    if result.exit_status:
        raise RunError(f"not every job of the sweep in {result.run_dir} finished.")
    return result
