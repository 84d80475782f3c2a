"""The peak memory and the CPU time of reading 10 million steps, in each format."""

import re
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.parquet
from commands import output_of
from pages import fill, table

from drillbook.runner.config.data_schema import DataConfig
from drillbook.runner.datasets.reading import read_data

EPISODES, LENGTH = 10_000, 1000
COLUMNS = [*(f"observation_{number}" for number in range(4)), "action", "reward"]


def write_logs(folder):
    """All episodes are alike, which makes no difference to a reader."""
    rows = np.random.default_rng(0).random((LENGTH + 1, len(COLUMNS)), np.float32)
    steps = np.tile(rows[:-1, 4:], (EPISODES, 1))
    arrays = {"actions": steps[:, :1], "rewards": steps[:, 1], "lengths": [LENGTH] * EPISODES}
    np.savez(folder / "log.npz", observations=np.tile(rows[:, :4], (EPISODES, 1)), **arrays)
    episode = pd.DataFrame(rows, columns=COLUMNS).rename_axis("step").reset_index()
    header, lines = episode.assign(episode="@").to_csv(index=False).split("\n", 1)
    with (folder / "log.csv").open("w") as file:
        print(header, file=file)
        file.writelines(lines.replace("@", str(number)) for number in range(EPISODES))
    whole = {name: np.tile(column, EPISODES) for name, column in episode.items()}
    whole["episode"] = np.arange(EPISODES).repeat(LENGTH + 1)
    pyarrow.parquet.write_table(pyarrow.table(whole), folder / "log.parquet", use_dictionary=False)


def megabytes(field):
    status = Path("/proc/self/status").read_text()
    return int(re.search(rf"{field}:\s+(\d+)", status)[1]) * 1024 / 1e6


def measure(path):
    before, began = megabytes("VmRSS"), time.process_time()
    data, _ = read_data(DataConfig(path=path), None, needs_rewards=True)
    assert data.steps == EPISODES * LENGTH
    print(f"{megabytes('VmHWM') - before:,.0f} MB;{time.process_time() - began:.1f} s")


def main():
    with tempfile.TemporaryDirectory() as folder:
        write_logs(Path(folder))
        rows = [
            [f"`{path.suffix}`", *output_of(sys.executable, __file__, path).strip().split(";")]
            for path in sorted(Path(folder).iterdir())
        ]
    print(markdown := table(["Format", "Peak memory added", "CPU time"], rows))
    fill("offline.md", "memory", markdown)


if __name__ == "__main__":
    measure(sys.argv[1]) if sys.argv[1:] else main()
