"""TensorBoard's event files."""

from numbers import Real
from pathlib import Path

from torch.utils.tensorboard import SummaryWriter

from ....contracts import Metrics


class TensorBoard:
    def __init__(self, folder: Path, logged: int) -> None:
        # TensorBoard then hides what an interrupted run logged after this step.
        self._writer = SummaryWriter(str(folder), purge_step=logged + 1)

    def write(self, row: Metrics, share_of_budget: float) -> None:
        for key, value in row.items():
            if key != "steps" and isinstance(value, Real):
                self._writer.add_scalar(key, value, row["steps"])

    def close(self, failed: bool) -> None:
        self._writer.close()
