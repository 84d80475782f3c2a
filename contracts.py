"""The few types that `runner`, `algos` and `envs` share."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Protocol, TypeAlias, TypeVar

from annotated_types import Ge, Gt, Le

if TYPE_CHECKING:
    from gymnasium import Space as GymSpace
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


@dataclass(frozen=True)
class Episode:
    """A finished episode as it is logged: raw rewards, and a whole game on Atari."""

    score: float
    length: int
    info: dict[str, float]


@dataclass(frozen=True)
class Step:
    """The latest step of every env, in arrays that the next `step` or `reset` overwrites.

    Where an episode has ended, `observation` is its true final one until that env is reset.
    `idle` marks envs that spend their next step on resetting: that step is no transition.
    """

    observation: Array
    reward: Array
    terminated: Array
    truncated: Array
    idle: Array


class Envs(Protocol):
    """This rank's envs, addressed by their global indices."""

    indices: range
    spaces: Spaces
    latest: Step
    may_idle: bool
    restarts: int

    def reset(self, starts: Mapping[int, EpisodeStart]) -> None: ...

    def step(self, actions: Array) -> Mapping[int, Episode | None]:
        """Step every env and return those that need a reset, each with the episode to log."""

    def so_far(self, index: int) -> Episode:
        """An env's unfinished episode."""

    def call(self, name: str, *args: Any, **kwargs: Any) -> list[Any]: ...

    def state_dict(self) -> dict[int, State]: ...

    def load_state_dict(self, states: Mapping[int, State]) -> set[int]:
        """Put envs back in mid-episode, and return those for which that was exact."""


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


def derive_seed(*key: int | str) -> int:
    """A seed that depends on nothing but the key, so no random state needs to be saved."""
    digest = hashlib.blake2b("/".join(map(str, key)).encode(), digest_size=4).digest()
    return int.from_bytes(digest) >> 1


def shard(items: range, part: int, parts: int) -> range:
    """One of `parts` consecutive pieces whose sizes differ by at most one."""
    size, extra = divmod(len(items), parts)
    first = part * size + min(part, extra)
    return items[first : first + size + (part < extra)]
