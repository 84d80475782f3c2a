"""Reads the `sweep:` section, or says in one message what is wrong with it."""

import dataclasses
import functools
from typing import Any

from pydantic import TypeAdapter, ValidationError

from ...contracts import ConfigError
from ...envs.imports import suggest
from ..config.overrides import dotted, leaves
from ..config.sweep_schema import Interval, SearchConfig, SweepConfig

_UNION_MEMBERS = ("Interval", "list[any]")


def read_section(written: Any) -> SweepConfig:
    """Interpolations among the swept values stay as they are, for each job to resolve."""
    if written is None:
        return SweepConfig()
    if isinstance(written, dict):
        written = {key: value for key, value in written.items() if value is not None}
        if isinstance(written.get("grid"), dict):
            written["grid"] = _flat(written["grid"])
    try:
        sweep = _adapter().validate_python(written)
    except ValidationError as invalid:
        raise _explain(invalid) from None
    return dataclasses.replace(sweep, paired=[_flat(pair) for pair in sweep.paired])


@functools.cache
def _adapter() -> TypeAdapter[SweepConfig]:
    return TypeAdapter(SweepConfig)


def _flat(tree: dict[str, Any]) -> dict[str, Any]:
    return {dotted(path): value for path, value in leaves(tree).items()}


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
        wish = error["msg"].removeprefix("Input should be ").split(", unable")[0]
        cause = f"{error['input']} is not valid. It should be {wish}."
    return ConfigError(cause, dotted(path))
