"""Names the env that a factory makes, for folders and reports."""

import ast
import contextlib
import functools
import inspect
import linecache
import numbers
import re
import sys
from types import CodeType, FunctionType
from typing import Any

from .fingerprints import captured_by

_LONGEST = 60
_MAY_BE_SECRET = re.compile("key|token|secret|pass|auth|cred", re.IGNORECASE)


def label_of(factory: Any) -> str:
    """Such as `Maze`, `Maze(size=5)` for a partial or a lambda, or the id that is made."""
    label = _described(factory)
    if made := re.fullmatch(r"(\w+\.)?make\((id=)?'([^']+)'(?:, (.*))?\)", label):
        label = f"{made[3]}({made[4]})" if made[4] else made[3]
    label = label.replace("$", "")  # It goes into a config, where that begins a reference.
    return label if len(label) <= _LONGEST else f"{label[: _LONGEST - 1]}…"


def _described(factory: Any) -> str:
    if isinstance(factory, functools.partial):
        given = [_shown("", each) or "…" for each in factory.args]
        given += [f"{key}={_shown(key, each) or '…'}" for key, each in factory.keywords.items()]
        return f"{_described(factory.func)}({', '.join(given)})"
    if not isinstance(factory, FunctionType):
        return getattr(factory, "__name__", type(factory).__name__)
    if factory.__name__ == "<lambda>" and (body := _body_of(factory.__code__)):
        values = captured_by(factory)
        for node in ast.walk(body):
            if isinstance(node, ast.Name) and node.id in values:
                node.id = _shown(node.id, values[node.id]) or node.id
            elif isinstance(node, ast.keyword) and _MAY_BE_SECRET.search(node.arg or ""):
                node.value = ast.Name("…")
        return ast.unparse(body)
    outer = inspect.getclosurevars(factory).nonlocals
    given = [f"{key}={text}" for key, each in outer.items() if (text := _shown(key, each))]
    return factory.__name__.strip("<>") + (f"({', '.join(given)})" if given else "")


def _shown(name: str, value: Any) -> str | None:
    """A number, or a word that is no secret."""
    if isinstance(value, str):
        is_id = value in getattr(sys.modules.get("gymnasium"), "registry", ())
        is_word = re.fullmatch(r"[\w./:-]{1,24}", value) and not _MAY_BE_SECRET.search(name)
        return repr(str(value)) if is_id or is_word else None
    return str(value) if value is None or isinstance(value, numbers.Real) else None


def _body_of(code: CodeType) -> ast.expr | None:
    """That of a lambda, if its source is known. Its line may have several."""
    starts = {(line, column) for line, _, column, end in code.co_positions() if end}
    with contextlib.suppress(SyntaxError):
        nodes = ast.walk(ast.parse("".join(linecache.getlines(code.co_filename))))
        bodies = (each.body for each in nodes if isinstance(each, ast.Lambda))
        return next((each for each in bodies if (each.lineno, each.col_offset) in starts), None)
    return None
