"""A large buffer in a form that checkpoints can store piece by piece."""

from dataclasses import dataclass, field

from ..contracts import Array


@dataclass
class Ring:
    """A log whose entry t stands in `rows[t % len(rows)]`, and never changes until it is replaced.

    As a value in an env's state (`Algorithm.env_states`), each entry is saved once however many
    checkpoints hold it, and a resume fills the new learner's own ring in place.
    """

    rows: Array
    written: int = 0
    # The checkpoints' own notes: the start, the stop and the chunk of each piece on disk.
    saved: list[tuple[int, int, str]] = field(default_factory=list)

    @property
    def oldest(self) -> int:
        return max(self.written - len(self.rows), 0)
