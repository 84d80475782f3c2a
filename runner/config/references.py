"""Resolves `${…}` references within a fixed limit, and can keep the environment out of them."""

import contextlib
import copy
import functools
import json
import operator
import re
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any, cast

from omegaconf import OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException
from omegaconf.resolvers import oc

from ...contracts import ConfigError
from .trees import Keys, dotted, scalars
from .yaml_files import Tree
from .yaml_limits import MAX_BYTES, MAX_VALUES

MAX_EXPANSION = MAX_BYTES  # Characters that references may add.
_CHARACTERS_PER_VALUE = MAX_BYTES // MAX_VALUES
_KEY = re.compile(r"\$\{([^:${}]*)\}")
_DECODED_VARIABLE = re.compile(r"\$\{oc\.decode:\s*\$\{oc\.env:[^$\\{}]*\}\s*\}")
# These follow a name that is only known once it is resolved, so their size cannot be foreseen.
_COMPUTED_NAME = re.compile(r"\$\{[^:${}]*\$\{|\$\{\s*oc\.(?!env\s*:)")
_hidden = ContextVar("environment_hidden", default=False)


def resolve(tree: Tree, section: str = "") -> Tree:
    """The values of the whole tree, or of one section."""
    if not (section or "${" in repr(tree) or "???" in repr(tree)):
        return copy.deepcopy(tree)  # OmegaConf would take most of a job's time to do the same.
    refuse_unbounded(tree)
    try:
        # The objects are the numbers that know their spelling.
        node = OmegaConf.select(OmegaConf.create(tree, flags={"allow_objects": True}), section)
        return cast(Tree, OmegaConf.to_container(node, resolve=True, throw_on_missing=True))
    except MissingMandatoryValue as error:
        raise ConfigError("it is left open. Give it a value.", error.full_key) from None
    except (OmegaConfBaseException, RecursionError) as error:
        cause = str(error).splitlines()[0].rpartition("resolving interpolation: ")[2].strip('".')
        raise ConfigError(f"{cause}. Give it a value.", getattr(error, "full_key", None)) from None


def value_of(tree: Tree, *path: str) -> Any:
    """One key's value, for which no other reference need be resolved."""
    return functools.reduce(operator.getitem, path, resolve(_reached_from(path, tree)))


def _reached_from(start: Keys, tree: Tree) -> Tree:
    """A key and what its references lead to. OmegaConf is slow to take in all the rest."""
    part: Tree = {}
    pending: list[Keys] = [start]
    while pending:
        source, copied = tree, part
        parents = list((path := pending.pop())[:-1])
        while parents and isinstance(source.get(parents[0]), dict):
            source, copied = source[parents[0]], copied.setdefault(parents.pop(0), {})
        path = path[: len(path) - len(parents)]
        if (name := path[-1]) in source and copied.get(name) is not source[name]:
            copied[name] = source[name]
            for at, text in texts_with_references(source[name], path):
                pending += filter(None, (_target(tree, at, each)[0] for each in _names_in(text)))
    return part


@contextlib.contextmanager
def environment_hidden() -> Iterator[None]:
    """Within this, `${oc.env:NAME}` stands for its own text, and the variable is not read."""
    before = _hidden.set(True)
    OmegaConf.register_new_resolver("oc.env", _as_written, replace=True)
    try:
        yield
    finally:
        _hidden.reset(before)
        if not _hidden.get():
            OmegaConf.register_new_resolver("oc.env", oc.env, replace=True)


def _as_written(name: str, *default: Any) -> str:
    fallback = "".join(f",{json.dumps(each, default=str)}" for each in default)
    return f"${{oc.env:{name}{fallback}}}"


def refuse_unbounded(tree: Tree) -> None:
    """Measures the references without expanding them."""
    sizes: dict[Keys, int | None] = {}

    def size(path: Keys, value: Any) -> int:
        if path not in sizes:
            sizes[path] = None
            inside = sum(size((*path, key), each) for key, each in _children(value).items())
            text = len(value) + added(path, value) if isinstance(value, str) else 0
            sizes[path] = _CHARACTERS_PER_VALUE + inside + text
        if (known := sizes[path]) is None:
            raise ConfigError("it refers to itself. Give it a value.", dotted(path))
        return known

    def added(path: Keys, text: str) -> int:
        if _COMPUTED_NAME.search(_DECODED_VARIABLE.sub("", text)):
            raise ConfigError(
                "a reference must spell its key out. Use ${some.key} or ${oc.env:NAME}.",
                dotted(path),
            )
        return sum(size(*_target(tree, path, name)) for name in _names_in(text))

    total = 0
    for path, text in texts_with_references(tree):
        try:
            total += added(path, text)
        except RecursionError:
            total += MAX_EXPANSION + 1
        if total > MAX_EXPANSION:
            raise ConfigError(
                f"references may expand to at most {MAX_EXPANSION:,} characters. Use fewer.",
                dotted(path),
            )


def _names_in(text: str) -> list[str]:
    return [name.strip() for name in _KEY.findall(text.replace("${hydra:", "${hydra."))]


def _children(value: Any) -> dict[Any, Any]:
    if isinstance(value, list):
        return dict(enumerate(value))
    return value if isinstance(value, dict) else {}


def texts_with_references(value: Any, path: Keys = ()) -> Iterator[tuple[Keys, str]]:
    return (
        (at, each) for at, each in scalars(value, path) if isinstance(each, str) and "${" in each
    )


def _target(tree: Tree, start: Keys, name: str) -> tuple[Keys, Any]:
    """What a reference leads to. One that passes through another counts as all of that one."""
    ups = len(name) - len(name.lstrip("."))
    path: Keys = ()
    value: Any = tree
    for step in (*(start[:-ups] if ups else ()), *re.findall(r"[^.\[\]]+", name)):
        if isinstance(value, str):
            break
        if isinstance(value, list) and value:
            with contextlib.suppress(ValueError):
                step = int(step) % len(value)
        path, value = (*path, step), _children(value).get(step)
    return path, value
