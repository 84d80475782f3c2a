"""The `data` section of the config: a log of steps to learn from."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from annotated_types import Ge, Lt

from ...contracts import ConfigError, Section


@dataclass(frozen=True, kw_only=True)
class DataConfig(Section):
    path: str | None = None
    """An `.npz`, `.csv` or `.parquet` file, or a Minari data set's folder or local id."""
    holdout: Annotated[float, Ge(0), Lt(1)] = 0.1
    """The share of the episodes that `bc`, `td3_bc` and `iql` only measure their losses on."""
    observations: list[str] = field(default_factory=lambda: ["observation*"])
    """A table's columns that the policy sees, in order. `*` in a name stands for any text."""
    actions: list[str] = field(default_factory=lambda: ["action*"])
    """Its columns of actions."""
    reward: str | None = None
    """Its column of rewards. This and the next four default to a column of the key's own name."""
    episode: str | None = None
    """Its column that names each row's episode."""
    step: str | None = None
    """Its column that counts an episode's steps, by which lost and misplaced rows are found."""
    terminated: str | None = None
    """Its column that marks the last step of an episode that ended for good."""
    truncated: str | None = None
    """Its column that marks the last step of an episode that was cut off."""
    time: str | None = None
    """Its column of numbers or ISO dates that rise within an episode, to check the rows' order."""
    next_observations: list[str] = field(default_factory=list)
    """Its columns of what each step led to, if it has them. Otherwise the next row tells."""
    decimal: Literal[".", ","] = "."
    """A CSV file's decimal mark."""
    encoding: str = "utf-8"
    """A CSV file's encoding, such as `cp1252` or `utf-16`."""
    discrete: bool | None = None
    """Without an env, whether actions are choices. By default, whole numbers in a range of 20."""
    action_low: float | list[float] | None = None
    """Without an env, the actions' lower bounds. By default the least in the data."""
    action_high: float | list[float] | None = None
    """Likewise their upper bounds."""

    def __post_init__(self) -> None:
        for key in ("observations", "actions"):
            if not getattr(self, key):
                raise ConfigError("name one column at least.", f"data.{key}")

    @property
    def shapes_actions(self) -> bool:
        return (self.discrete, self.action_low, self.action_high) != (None, None, None)
