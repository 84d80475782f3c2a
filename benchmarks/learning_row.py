"""One row of a table of scores."""

from dataclasses import dataclass

SUCCESS = "eval/success_rate"


@dataclass(frozen=True)
class Row:
    name: str
    # `$seed` stands for the run's seed, and `$runs` for the folder that holds all rows.
    overrides: str
    published: str = ""
    metric: str = "eval/return"
    episodes: int = 20
    seeds: tuple[int, ...] = (1, 2, 3)
    first: str = ""  # A drillbook command that makes what the run needs.
