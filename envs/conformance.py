"""Checks what an env gives against what it declares, and converts it where nothing is lost."""

import functools
import operator
import reprlib
import sys
import traceback
from collections.abc import Callable, Mapping
from typing import Any, ParamSpec, TypeAlias, TypeVar

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple
from numpy import ndarray

from ..contracts import Array, RunError, Space, dtype_of

Check: TypeAlias = Callable[[Any], Any]
P = ParamSpec("P")
T = TypeVar("T")

REWARD_TYPES = frozenset({float, int, np.float64, np.float32})
FLAG_TYPES = frozenset({bool, np.bool_})
_SCALARS = REWARD_TYPES | FLAG_TYPES


class MismatchError(Exception):
    """Its text goes on from "the env gave"."""


def refusing_exit(function: Callable[P, T]) -> Callable[P, T]:
    """An env that calls `sys.exit` has failed, whatever status it gives."""

    @functools.wraps(function)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return function(*args, **kwargs)
        except SystemExit as request:
            raise run_error(request, "the env", function.__name__) from None

    return guarded


def run_error(error: MismatchError | SystemExit, env: str, call: str) -> RunError:
    if isinstance(error, MismatchError):
        return RunError(f"in {call}(), {env} gave {error}")
    replaced = getattr(sys.exit, "__code__", None)  # wandb puts a function of its own there.
    calls = traceback.walk_tb(error.__traceback__)
    frame, line = [each for each in calls if each[0].f_code is not replaced][-1]
    place = f"{frame.f_code.co_qualname} ({frame.f_code.co_filename}:{line})"
    return RunError(f"{env} called sys.exit({error.code!r}) in {place}, before the run was over.")


def reset_result(result: Any) -> tuple[Any, Any]:
    if isinstance(result, tuple | list) and len(result) == 2 and _is_info(result[1]):
        return result[0], result[1] or {}
    raise MismatchError(f"{_show(result)}, where an observation and an info dictionary are due.")


def step_result(result: Any) -> tuple[Any, Any, Any, Any, Any]:
    if type(result) is tuple and len(result) == 5 and type(result[4]) is dict:
        return result
    if not isinstance(result, tuple | list) or len(result) != 5:
        given = f"{len(result)} values" if isinstance(result, tuple | list) else _show(result)
        raise MismatchError(
            f"{given}, where five are due: observation, reward, terminated, truncated and info."
        )
    if not _is_info(result[4]):
        raise MismatchError(f"{_show(result[4])} as info, where a dictionary is due.")
    return result[0], result[1], result[2], result[3], result[4] or {}


def as_reward(value: Any, shape: tuple[int, ...] = (), name: str = "reward") -> Any:
    """One number, or with a `shape` one for each env of a batch."""
    if type(value) is ndarray and value.shape == shape and value.dtype.kind == "f":
        return value[()]
    due = f"one number for each of {shape[0]} envs is due" if shape else "one number is due"
    return _as_numbers(value, shape, name, due).astype(float)[()]


def as_flag(value: Any, name: str, shape: tuple[int, ...] = ()) -> Any:
    """A batch may give one for all of its envs."""
    if type(value) is ndarray and value.shape == shape and value.dtype.kind == "b":
        return value[()]
    due = f"one truth value for each of {shape[0]} envs" if shape else "one truth value"
    is_single = value is None or type(value) in FLAG_TYPES
    flags = np.full(shape, bool(value)) if is_single else value
    return _as_numbers(flags, shape, name, f"{due} is due").astype(bool)[()]


def observation_check(
    space: Space, name: str = "observation", rows: tuple[int, ...] = (), records: bool = False
) -> Check:
    """A function that gives a value of `space` back, or raises `MismatchError`.

    With `rows` it takes a batch. With `records`, a Dict's value comes back as a tuple.
    """
    if isinstance(space, Dict):
        return _dict_check(space, name, rows, records)
    if isinstance(space, Tuple):
        return _tuple_check(space, name, rows, records)
    if not isinstance(space, Box | Discrete | MultiDiscrete | MultiBinary):
        return lambda value: value
    shape, dtype = (*rows, *(space.shape or ())), np.dtype(space.dtype)
    due = f"it declares {_describe(space)}" + (f" for each of {rows[0]} envs" if rows else "")
    # Rounding to a narrower float is harmless.
    fitting = tuple(map(np.dtype, ("f4", "f8"))) if dtype.kind == "f" else (dtype,)

    def check_array(value: Any) -> Any:
        if type(value) is ndarray and value.shape == shape and value.dtype in fitting:
            return value
        numbers = _as_numbers(value, shape, name, due)
        if dtype.kind == "f":
            return numbers if numbers.dtype in fitting else numbers.astype(dtype)
        with np.errstate(all="ignore"):
            cast = numbers.astype(dtype)
        _refuse_where(cast != numbers, numbers, name, f"{due}, which cannot hold that")
        return cast

    if isinstance(space, Box):
        return check_array
    start: Any = getattr(space, "start", 0)
    count = 2 if isinstance(space, MultiBinary) else getattr(space, "nvec", None)
    beyond = start + (space.n if isinstance(space, Discrete) else count)

    def check_choices(value: Any) -> Any:
        choices = check_array(value)
        _refuse_where((choices < start) | (choices >= beyond), choices, name, due)
        return choices[()]

    if rows:
        return check_choices
    if isinstance(space, Discrete):
        allowed = _choices_of(space)
        whole = (int, np.int64)
        return lambda v: v if type(v) in whole and int(v) in allowed else check_choices(v)
    if isinstance(space, MultiBinary):
        return lambda v: check_choices(v) if (a := check_array(v)).tobytes().strip(b"\0\1") else a
    ranges = list(map(range, start.ravel().tolist(), beyond.ravel().tolist()))

    def check_few_choices(value: Any) -> Any:
        choices = check_array(value)
        fits = all(map(operator.contains, ranges, choices.ravel().tolist()))
        return choices if fits else check_choices(value)

    return check_few_choices if len(ranges) < 64 else check_choices


def box_layout(space: Space) -> tuple[Any, Any]:
    """The shape and dtype with which an array needs no other check. None unless it is a Box."""
    return (space.shape, space.dtype) if isinstance(space, Box) else (None, None)


def _choices_of(space: Space) -> range:
    return range(space.start, space.start + space.n) if isinstance(space, Discrete) else range(0)


def _dict_check(space: Dict, name: str, rows: tuple[int, ...], records: bool) -> Check:
    checks = {
        key: observation_check(part, f"{name}[{key!r}]", rows, records)
        for key, part in space.items()
    }
    keys, names = {*checks}, [*checks]
    parts = [
        (key, checks[key], _choices_of(part), *box_layout(part)) for key, part in space.items()
    ]
    layout = dtype_of(space) if records else None

    def check(value: Any) -> Any:
        if type(value) is not dict or {*value} != keys:
            if layout is not None and isinstance(value, ndarray) and value.dtype == layout:
                return value  # A team's record, whose parts have been checked.
            if not isinstance(value, Mapping):
                raise MismatchError(f"{_show(value)} as {name}, but it declares a Dict of {names}.")
            if value.keys() != keys:
                raise MismatchError(f"{name} with the keys {[*value]}, but it declares {names}.")
        checked: tuple[Any, ...] = ()
        for key, check_part, choices, shape, dtype in parts:
            part = value[key]
            if type(part) is ndarray:
                fits = part.dtype is dtype and part.shape == shape
            else:
                fits = type(part) is int and part in choices
            checked += (part if fits and not rows else check_part(part),)
        return checked if records else dict(zip(names, checked, strict=True))

    return check


def _tuple_check(space: Any, name: str, rows: tuple[int, ...], records: bool) -> Check:
    checks = [
        observation_check(part, f"{name}[{at}]", rows, records)
        for at, part in enumerate(space.spaces)
    ]

    def check(value: Any) -> Any:
        if not isinstance(value, tuple | list | ndarray) or len(value) != len(checks):
            raise MismatchError(f"{_show(value)} as {name}, but it declares {len(checks)} parts.")
        return tuple(each(part) for each, part in zip(checks, value, strict=True))

    return check


def plain(value: Any) -> Any:
    """A tensor as an array, also in a list. Anything else stays as it is."""
    if isinstance(value, list | tuple):
        return value if _SCALARS.issuperset(map(type, value)) else [plain(each) for each in value]
    return value.numpy(force=True) if hasattr(value, "requires_grad") else value


def _as_numbers(value: Any, shape: tuple[int, ...], name: str, due: str) -> Array:
    """Axes of length 1 may come or go."""
    try:
        numbers = np.asarray(plain(value))
        if numbers.dtype.hasobject:
            numbers = np.array(numbers.tolist())
    except (TypeError, ValueError):  # Rows of unequal length.
        numbers = np.array(None)
    if numbers.dtype.kind not in "biuf":
        raise MismatchError(f"{_show(value)} as {name}, but {due}.")
    if numbers.shape != shape and numbers.squeeze().shape != tuple(n for n in shape if n != 1):
        raise MismatchError(f"{name} of shape {numbers.shape}, but {due}.")
    return numbers.reshape(shape)


def _refuse_where(is_wrong: Array, values: Array, name: str, due: str) -> None:
    if is_wrong.any():
        where = np.argwhere(is_wrong)[0].tolist()
        raise MismatchError(f"{values[tuple(where)]!s} as {name}{where or ''}, but {due}.")


def _is_info(value: Any) -> bool:
    return value is None or isinstance(value, dict | Mapping)


def _describe(space: Space) -> str:
    if isinstance(space, Box):
        return f"a Box of shape {space.shape} and dtype {space.dtype}"
    return " ".join(str(space).split())


def _show(value: Any) -> str:
    if isinstance(value, ndarray):
        return f"an array of shape {value.shape} and dtype {value.dtype}"
    return " ".join(reprlib.repr(value).split())
