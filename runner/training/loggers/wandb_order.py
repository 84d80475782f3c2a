"""What training tells the wandb relay as it starts it."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Order:
    folder: str
    # These two hold where wandb's own settings have none.
    run_id: str
    name: str
    # Its name within a sweep.
    job: str | None
    # The `wandb` section, which outranks wandb's own settings where it is set.
    mode: str
    project: str | None
    entity: str | None
    group: str | None
    tags: list[str]
    document: dict[str, Any]
    # The rows up to this step are from before a resume.
    logged_steps: int
    # Of the training process, which wandb describes and watches in place of the relay.
    command: list[str]
    pid: int
