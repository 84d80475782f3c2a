"""Every step of the episodes, as JSON Lines."""

import contextlib
import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from ...algos.evaluation import StepObserver
from ...contracts import Array, from_records


@contextlib.contextmanager
def tracing(path: Path) -> Iterator[StepObserver]:
    steps: Counter[int] = Counter()
    with path.open("w", encoding="utf-8") as file:

        def write(seed: int, observation: Array, action: Array, reward: float) -> None:
            row = {
                "seed": seed,
                "step": steps[seed],
                "observation": from_records(observation),
                "action": from_records(action),
                "reward": reward,
            }
            print(json.dumps(row, default=lambda array: array.tolist()), file=file)
            steps[seed] += 1

        yield write
