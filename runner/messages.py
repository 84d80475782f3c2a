"""What the user is told, beside the progress."""

import contextlib
import functools
import logging
import sys
import traceback
from collections.abc import Iterator
from typing import TextIO

from ..contracts import ConfigError, RunError
from .redaction import KNOWN_SECRETS


def in_ipython() -> bool:
    return _shell() is not None


def in_notebook() -> bool:
    return hasattr(_shell(), "kernel")


def _shell() -> object:
    ipython = sys.modules.get("IPython")
    return ipython and ipython.get_ipython()


def show_log() -> None:
    """Print our notes, unless the caller has set up logging for them."""
    logger = logging.getLogger("drillbook")
    if not logger.hasHandlers():
        # A notebook shows stderr in red.
        logger.addHandler(logging.StreamHandler(sys.stdout if in_notebook() else None))
        logger.setLevel(logging.INFO)
        logger.propagate = False


@functools.cache
def warn_once(message: str) -> None:
    logging.getLogger(__name__).warning(message)


def say(text: str, end: str = "\n", file: TextIO | None = None) -> None:
    with contextlib.suppress(OSError):  # Losing the reader must not lose a run.
        print(text, end=end, file=file, flush=True)


def describe_failure(error: BaseException) -> str:
    if isinstance(error, ConfigError | RunError):
        text = "\n".join([str(error), *getattr(error, "__notes__", ())])
    else:
        text = "".join(traceback.format_exception(error)).rstrip()
    return KNOWN_SECRETS.redacted(text)


@contextlib.contextmanager
def exits_as_failures() -> Iterator[None]:
    """The status that a user's code gives to `sys.exit` says nothing about the run."""
    try:
        yield
    except SystemExit as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        raise RunError(
            f"{place.name} ({place.filename}, line {place.lineno}) called "
            f"sys.exit({error.code!r}) before the run was over."
        ) from error
