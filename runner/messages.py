"""What the user is told, beside the progress."""

import contextlib
import logging
import traceback

from ..contracts import ConfigError, RunError


def show_log() -> None:
    """Print our notes, unless the caller has set up logging for them."""
    logger = logging.getLogger("drillbook")
    if not logger.hasHandlers():
        logger.addHandler(logging.StreamHandler())
        logger.setLevel(logging.INFO)
        logger.propagate = False


def say(text: str, end: str = "\n") -> None:
    with contextlib.suppress(BrokenPipeError):  # Losing the reader must not lose a run.
        print(text, end=end, flush=True)


def describe_failure(error: BaseException) -> str:
    if isinstance(error, ConfigError | RunError):
        return "\n".join([str(error), *getattr(error, "__notes__", ())])
    return "".join(traceback.format_exception(error)).rstrip()
