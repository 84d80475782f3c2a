"""Count the sums over ranks in one iteration of the headline job, with their sizes."""

import tempfile
from collections import Counter

import drillbook
from drillbook.algos.trpo.learner import TRPO


class CountingTRPO(TRPO):
    def iterate(self, collector, progress):
        comm, sizes = self.context.comm, Counter()
        plain_sum = comm.sum
        comm.sum = lambda values: sizes.update([values.nbytes]) or plain_sum(values)
        metrics = super().iterate(collector, progress)
        comm.sum = plain_sum
        if comm.rank == 0:
            print(", ".join(f"{count} × {size:,} bytes" for size, count in sorted(sizes.items())))
        return metrics


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        job = ["algo=trpo", "env=atari_pong", "iterations=2", "launcher.num_cpu=2"]
        counting = ["algo.entry_point=messages:CountingTRPO", "wandb.mode=disabled"]
        drillbook.train([*job, *counting, "eval.final=false", f"hydra.run.dir={folder}"])
