"""What the user is told, beside the progress."""

import logging
import traceback

from ..contracts import ConfigError, RunError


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
