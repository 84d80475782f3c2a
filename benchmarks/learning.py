"""Train with the automatic recipes, and print the final policies' scores beside their targets."""

import argparse
import json
import statistics
from pathlib import Path

import drillbook

# The algorithm, the env, the ranks to try, and the score to reach.
ROWS = {
    "ppo_cartpole": ("ppo", "cartpole", (1, 2), 475),
    "trpo_cartpole": ("trpo", "cartpole", (1, 2), 475),
    "ppo_pendulum": ("ppo", "pendulum", (1, 2), -250),
    "trpo_pendulum": ("trpo", "pendulum", (1, 2), -250),
    "trpo_pong": ("trpo", "atari_pong", (1,), 18),
}


def final_row(algo, env, ranks, seed):
    """A run that is already there is continued, so the script can be stopped and started again."""
    folder = Path("outputs/learning", f"{algo}_{env}_ranks{ranks}_seed{seed}")
    if (folder / "run.json").exists():
        drillbook.resume(folder)
    else:
        run = [f"algo={algo}", f"env={env}", f"seed={seed}", f"hydra.run.dir={folder}"]
        placement = [f"launcher.num_cpu={ranks}", "launcher.threads=1", "wandb.mode=disabled"]
        drillbook.train([*run, *placement, "eval.final=true", "eval.episodes=20"])
    return json.loads((folder / "run.json").read_text())["last_row"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=list(ROWS), help=", ".join(ROWS))
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    arguments = parser.parse_args()
    lines = ["| Algorithm | Env | Ranks | Steps | Each seed | Mean | Target |", "|---" * 7 + "|"]
    for name in arguments.rows:
        algo, env, placements, target = ROWS[name]
        for ranks in placements:
            rows = [final_row(algo, env, ranks, seed) for seed in arguments.seeds]
            scores = [row["eval/return"] for row in rows]
            each, mean = ", ".join(f"{score:.1f}" for score in scores), statistics.fmean(scores)
            cells = (algo, env, ranks, f"{rows[0]['steps']:,}", each, f"{mean:.1f}", target)
            lines.append(f"| {' | '.join(map(str, cells))} |")
    print("\n".join(lines))


if __name__ == "__main__":
    main()
