"""How near `cost_limit` comes to its limit, and to the best return that the limit allows.

python benchmarks/cost_limit.py
"""

import argparse
import json
import tempfile
from pathlib import Path

from limited_tasks import Barge, Turbine

import drillbook

LIMIT = 12
STEPS = {"ppo": 100_000, "sac": 20_000}
COLUMNS = ("info/cost/sum", "eval/info/cost/sum", "eval/return")


def last_row(task, algo, seed, *more):
    with tempfile.TemporaryDirectory() as folder:
        drillbook.train(
            [
                *(f"algo={algo}", "env=gym", f"env.entry_point=limited_tasks:{task.__name__}"),
                *(f"steps={STEPS[algo]}", f"seed={seed}", "eval.episodes=100", "eval.seed=0"),
                *("log.info=[cost]", "launcher.threads=1", "wandb.mode=disabled"),
                *(f"hydra.run.dir={folder}", *more),
            ]
        )
        return json.loads(Path(folder, "metrics.jsonl").read_text().splitlines()[-1])


def table_row(task, algo, seeds):
    free = last_row(task, algo, seeds[0])["eval/info/cost/sum"]
    limited = f"algo.components=[{{_target_: cost_limit, limit: {LIMIT}}}]"
    rows = [last_row(task, algo, seed, limited) for seed in seeds]
    cells = (", ".join(f"{row[key]:.1f}" for row in rows) for key in COLUMNS)
    best = f"{task.best_return(LIMIT):.1f}"
    return f"| {' | '.join([task.__name__, algo, f'{free:.1f}', *cells, best])} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[11, 12, 13])
    seeds = parser.parse_args().seeds
    lines = [table_row(task, algo, seeds) for task in (Barge, Turbine) for algo in STEPS]
    print(
        "| Task | Algorithm | Cost without it | Cost in training | In evaluation | Return | Best |"
    )
    print("|---" * 7 + "|", *lines, sep="\n")
