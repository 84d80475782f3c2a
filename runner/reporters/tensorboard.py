"""TensorBoard's event files."""

from numbers import Real
from pathlib import Path

from torch.utils.tensorboard import SummaryWriter

from ...contracts import Metrics


class TensorBoard:
    def __init__(self, folder: Path, resumed_at: int) -> None:
        # TensorBoard then hides what an interrupted run logged after its checkpoint.
        self._writer = SummaryWriter(str(folder), purge_step=resumed_at + 1 if resumed_at else None)

    def write(self, row: Metrics, share_of_budget: float) -> None:
        for key, value in row.items():
            if key != "steps" and isinstance(value, Real):
                self._writer.add_scalar(key, value, row["steps"])

    def close(self, failed: bool) -> None:
        self._writer.close()
