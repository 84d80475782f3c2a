"""Reads the `sweep:` section, or says in one message what is wrong with it."""

import dataclasses
import functools
from typing import Any

from pydantic import TypeAdapter, ValidationError

from ...common.imports import suggest
from ...contracts import ConfigError
from ..config.declared import as_declared
from ..config.explanations import wish_of
from ..config.scalars import plain
from ..config.sweep_schema import Interval, SearchConfig, SweepConfig
from ..config.trees import dotted, flat
from ..config.yaml_files import Tree

_UNION_MEMBERS = ("Interval", "list[any]")


def read_section(written: Any) -> SweepConfig:
    """Interpolations among the swept values stay as they are, for each job to resolve."""
    if written is None:
        return SweepConfig()
    if isinstance(written, dict):
        written = {key: value for key, value in written.items() if value is not None}
        if isinstance(written.get("grid"), dict):
            written["grid"] = flat(written["grid"])
        _check_own_keys(written)
    try:
        sweep = _adapter().validate_python(written)
    except ValidationError as invalid:
        raise _explain(invalid) from None
    return dataclasses.replace(sweep, paired=[flat(pair) for pair in sweep.paired])


def with_plain_space(sweep: SweepConfig) -> SweepConfig:
    """As a search stores it, so that a resumed one offers the same choices."""
    if not sweep.search:
        return sweep
    space = {key: plain(each) for key, each in sweep.search.space.items()}
    return dataclasses.replace(sweep, search=dataclasses.replace(sweep.search, space=space))


def _check_own_keys(written: Tree) -> None:
    own = {"cores": written.get("cores")}
    if isinstance(search := written.get("search"), dict):
        own["search"] = {key: value for key, value in search.items() if key != "space"}
    as_declared(own, SweepConfig, ("sweep",))


@functools.cache
def _adapter() -> TypeAdapter[SweepConfig]:
    return TypeAdapter(SweepConfig)


def _explain(invalid: ValidationError) -> ConfigError:
    errors = invalid.errors()
    error = next((each for each in errors if each["type"].startswith("unexpected")), errors[0])
    path = ["sweep", *(str(each) for each in error["loc"] if each not in _UNION_MEMBERS)]
    if error["type"].startswith("unexpected"):
        owner = {2: SweepConfig, 3: SearchConfig}.get(len(path), Interval)
        known = [each.name for each in dataclasses.fields(owner)]
        cause = f"there is no such key. {suggest(path[-1], known)}"
    elif error["type"] == "missing":
        cause = "it has no default. Give it a value."
    elif error["type"] == "dataclass_type" and "Interval" in error["loc"]:
        cause = "it should be a list of choices, or an interval such as {low: 0.1, high: 0.3}."
    elif error["type"] == "dataclass_type":
        cause = "it is a section. Set its keys."
    else:
        cause = f"{error['input']} is not valid. It should be {wish_of(error)}."
    return ConfigError(cause, dotted(path))
