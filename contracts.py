"""The few types that `runner`, `algos` and `envs` share."""

from __future__ import annotations

import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from itertools import chain
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Protocol, TypeAlias, TypeVar

from annotated_types import Ge, Gt, Le

if TYPE_CHECKING:
    from gymnasium import Space as GymSpace
    from numpy import dtype
    from numpy.typing import NDArray

T = TypeVar("T")

Array: TypeAlias = "NDArray[Any]"
Space: TypeAlias = "GymSpace[Any]"
# What a checkpoint can hold: nested dicts and lists of arrays, tensors, numbers and text.
State: TypeAlias = dict[str, Any]
Metrics: TypeAlias = dict[str, float]
# An import path, or a mapping of `_target_` (the path) and the arguments to call it with.
Target: TypeAlias = str | dict[str, Any]

Count: TypeAlias = Annotated[int, Ge(1)]
CountOrZero: TypeAlias = Annotated[int, Ge(0)]
Positive: TypeAlias = Annotated[float, Gt(0)]
NonNegative: TypeAlias = Annotated[float, Ge(0)]
Fraction: TypeAlias = Annotated[float, Ge(0), Le(1)]


# Keys of a dictionary observation. Networks are not shown those that begin with `_`.
MASK = "action_mask"  # 1 for each action that is allowed.
# A team's observation has a row for each agent in every part but the global state.
PRESENT = "_present"  # Whether the agent is to act.
REWARD = "_reward"  # What the step before paid it.
TERMINATED = "_terminated"  # Whether that step ended its episode for good.
BLOCKING = "_blocking"  # Whether it is in another's way.
STATE = "_state"

# The keys by which a step's `info` tells of success.
SUCCESS_KEYS = ("is_success", "success")


class ConfigError(Exception):
    """Bad input. The message names the key, the cause and the fix."""

    def __init__(self, message: str, key: str | None = None) -> None:
        super().__init__(f"{key}: {message}" if key else message)
        self.key = key


class RunError(Exception):
    """A failure while running, whose message says all there is to say."""


@dataclass(frozen=True, kw_only=True)
class Section:
    """A part of the config. Its annotations are its schema, and its docstrings the help."""

    __pydantic_config__: ClassVar[Any] = {
        "extra": "forbid",
        "allow_inf_nan": False,
        "coerce_numbers_to_str": True,
    }


@dataclass(frozen=True)
class Spaces:
    """What one env observes and accepts."""

    observation: Space
    action: Space


@dataclass(frozen=True)
class EpisodeStart:
    """All that decides how an episode begins. It is stored with the episode."""

    seed: int
    options: dict[str, Any] | None = None
    # Given to the env's `set_goal` after the reset.
    goal: Array | None = None
    # The curriculum's lesson that the options are from.
    lesson: int | None = None


@dataclass(frozen=True)
class Episode:
    """A finished episode as it is logged: raw rewards, and a whole game on Atari."""

    score: float
    length: int
    # Of the keys in `log.info` and `SUCCESS_KEYS`, the numbers in its last step's `info`.
    info: dict[str, float]
    _: KW_ONLY
    # Of the same keys the last value, the sum and the maximum, over the steps that gave one.
    totals: dict[str, list[float]] = field(default_factory=dict)
    # In training: its env's global index, that env's steps before it, and its lesson.
    env: int = 0
    began: int = 0
    lesson: int | None = None

    @property
    def success(self) -> float | None:
        """At its end. None where the env does not say."""
        return self.info.get("is_success", self.info.get("success"))

    @property
    def success_any_step(self) -> float | None:
        return next((self.totals[key][2] for key in SUCCESS_KEYS if key in self.totals), None)

    def info_cells(self, keys: Sequence[str]) -> dict[str, float | None]:
        """By the names of `info_columns`."""
        cells = [(self.info.get(key), *self.totals.get(key, [None] * 3)[1:]) for key in keys]
        return dict(zip(info_columns(keys), chain.from_iterable(cells), strict=True))


def info_columns(keys: Sequence[str]) -> list[str]:
    """For each key an episode's last step, its sum and its maximum."""
    return [name for key in keys for name in (key, f"{key}/sum", f"{key}/max")]


@dataclass(frozen=True)
class Step:
    """The latest step of every env, in arrays that the next `step` or `reset` overwrites.

    Where an episode has ended, `observation` is its true final one until that env is reset.
    `autoreset` marks envs whose next step is an autoreset step, which is no transition.
    """

    observation: Array
    reward: Array
    terminated: Array
    truncated: Array
    autoreset: Array


class Envs(Protocol):
    """This rank's envs, addressed by their global indices."""

    indices: range
    spaces: Spaces
    latest: Step
    has_autoreset_steps: bool
    # Whether `step` can leave some envs out.
    can_pause: bool
    restarts: int

    def reset(self, starts: Mapping[int, EpisodeStart]) -> None: ...

    def set_goal(self, index: int, goal: Array) -> None:
        """Change the goal of an episode that has just been reset."""

    def step(
        self, actions: Array, only: Collection[int] | None = None
    ) -> Mapping[int, Episode | None]:
        """Step the envs and return those that need a reset, each with the episode to log."""

    def infos(self) -> list[dict[str, Array]]:
        """The numbers in each env's `info` of the latest step."""

    def so_far(self, index: int) -> Episode:
        """An env's unfinished episode."""

    def call(self, name: str, *args: Any, **kwargs: Any) -> list[Any]: ...

    def call_one(self, index: int, name: str, *args: Any, **kwargs: Any) -> Any: ...

    def wrapper_state(self, index: int) -> State:
        """What an env's wrappers hold now, such as running statistics."""

    def adopt_wrappers(self, state: State | None) -> None:
        """Start every episode from a `wrapper_state`, frozen. None returns to the envs' own."""

    def state_dict(self) -> dict[int, State]:
        """Each env's "wrappers" and "cores", and its "episode" or else None."""

    def load_state_dict(self, states: Mapping[int, State]) -> set[int]:
        """Put envs back in mid-episode, and return those for which that was exact.

        The others get their state back, and need a reset.
        """


class Communicator(Protocol):
    """The ranks of one job. All of them must make the same calls in the same order."""

    rank: int
    size: int
    waited: float

    def sum(self, values: Array) -> Array:
        """Add a contiguous array up over the ranks, in place."""

    def gather(self, value: T) -> list[T]:
        """Every rank's value on rank 0, and an empty list elsewhere."""

    def scatter(self, values: Sequence[T]) -> T:
        """This rank's item of rank 0's values."""

    def broadcast(self, value: T) -> T:
        """Rank 0's value."""


class Alone:
    """The communicator of a single rank."""

    rank = 0
    size = 1
    waited = 0.0

    def sum(self, values: Array) -> Array:
        return values

    def gather(self, value: T) -> list[T]:
        return [value]

    def scatter(self, values: Sequence[T]) -> T:
        return values[0]

    def broadcast(self, value: T) -> T:
        return value


def children_of(space: Space) -> dict[str, Space]:
    """The parts of a `Dict`, or those of a `Tuple` under "0", "1" and so on. Others have none."""
    if isinstance(space, Mapping):
        return dict(space)
    return {str(at): part for at, part in enumerate(space)} if isinstance(space, Sequence) else {}


def child_at(value: Any, key: str) -> Any:
    """One part of a dictionary, a tuple or records, named as in `children_of`."""
    has_keys = isinstance(value, Mapping) or getattr(getattr(value, "dtype", None), "names", None)
    return value[key] if has_keys else value[int(key)]


def dtype_of(space: Space, floats: type | None = None) -> dtype[Any]:
    """The dtype of arrays of a space's values. A `Dict` or a `Tuple` has records of its parts."""
    import numpy as np

    if parts := children_of(space):
        fields = [(key, dtype_of(part, floats), part.shape or ()) for key, part in parts.items()]
        return np.dtype(fields, align=True)
    return np.dtype(floats if floats and np.dtype(space.dtype).kind == "f" else space.dtype)


def to_record(value: Any, layout: dtype[Any]) -> Any:
    """An env's value in a form that can be assigned to an array of that dtype."""
    names = layout.names
    return tuple(to_record(child_at(value, k), layout[k]) for k in names) if names else value


def from_records(records: Any, space: Space | None = None) -> Any:
    """Records, or one of them, as an env knows them. Only their space tells of tuples."""
    if not (names := records.dtype.names):
        return records
    if isinstance(space, Sequence):
        return tuple(from_records(records[k], part) for k, part in zip(names, space, strict=True))
    parts: Mapping[str, Space] = space if isinstance(space, Mapping) else {}
    return {name: from_records(records[name], parts.get(name)) for name in names}


def keys_of(target: Target) -> dict[str, Any]:
    """Its long form, as a copy."""
    return {"_target_": target} if isinstance(target, str) else dict(target)


def derive_seed(*key: int | str) -> int:
    """A seed that depends on nothing but the key, so no random state needs to be saved."""
    digest = hashlib.blake2b("/".join(map(str, key)).encode(), digest_size=4).digest()
    return int.from_bytes(digest) >> 1


def shard(items: range, part: int, parts: int) -> range:
    """One of `parts` consecutive pieces whose sizes differ by at most one."""
    size, extra = divmod(len(items), parts)
    first = part * size + min(part, extra)
    return items[first : first + size + (part < extra)]
