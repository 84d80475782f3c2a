"""Time a sum over the ranks that `mpiexec` or `srun` has started, at the headline job's sizes."""

import statistics
import time

import numpy as np

from drillbook.runner.launch.world import announced_size, join

SIZES = (48, 680_000)  # In bytes.
REPEATS = 300

if __name__ == "__main__":
    ranks = join(announced_size() or 1)
    for size in SIZES:
        values, seconds = np.zeros(size // 4, np.float32), []
        for _ in range(REPEATS):
            began = time.perf_counter()
            ranks.sum(values)
            seconds.append(time.perf_counter() - began)
        if ranks.rank == 0:
            low, median, high = (1e3 * each for each in statistics.quantiles(seconds))
            print(f"{size:,} bytes, {ranks.size} ranks: {median:.3f} ms ({low:.3f} to {high:.3f})")
