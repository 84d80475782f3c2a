"""Scores the policies of the row `pathfinding_20` with other teams and maps, for docs/agents.md.

Train them first: make reproduce ROWS=pathfinding_20. Cells that are kept already are not run again.
"""

import argparse
import json
import time
from pathlib import Path
from statistics import fmean

from learning import HERE, RUNS
from learning_rows import ROWS
from pages import fill, table

KEPT = HERE / "results" / "pathfinding.json"
TEAMS = (8, 16, 32, 64, 128, 256)
# By side: the density, the time limit, each policy's maps, and PRIMAL's percentages.
GRID = {
    20: (0.2, 256, 100, (95, 94, 87, 57, 0)),
    40: (0.2, 256, 20, (100, 98, 94, 97, 49, 2)),
    80: (0.1, 384, 20, (100, 99, 100, 98, 96, 90)),
}
SCRIMP = (100, 100, 96, 70)
MOVINGAI_TEAMS, MOVINGAI_STEPS, MOVINGAI_EPISODES = TEAMS[:5], 256, 20


def score(episodes, **kwargs):
    """Each seed's policy plays episodes of its own."""
    import torch

    from drillbook.algos.evaluation import play_episodes
    from drillbook.runner.playback.scoring import playing
    from drillbook.runner.storage.run_folder import RunFolder

    torch.set_num_threads(1)
    overrides = [f"env.kwargs.{key}={json.dumps(value)}" for key, value in kwargs.items()]
    overrides += ["env.kwargs.compare_with_planner=false", f"eval.episodes={episodes}"]
    played, seconds = [], 0.0
    for seed in ROWS["pathfinding_20"].seeds:
        folder = RunFolder(RUNS / "pathfinding_20" / str(seed))
        with playing(folder, overrides, best=False, checkpoint=None, trust=False) as stored:
            start = time.process_time()
            played += play_episodes(stored.envs, stored.policy, stored.seeds, False, 10**6)
            seconds += time.process_time() - start
    makespans = [each.length for each in played if each.info["solved"]]
    return {
        "solved": round(100 * len(makespans) / len(played), 1),
        "makespan": round(fmean(makespans)) if makespans else None,
        "ms": round(1000 * seconds / sum(each.length for each in played), 2),
    }


def measure(kept, name, teams, episodes, **kwargs):
    for agents in teams:
        for shield in (False, True):
            if (key := f"{name}/{agents}/{'shield' if shield else 'alone'}") not in kept:
                kept[key] = score(episodes, agents=agents, shield=shield, **kwargs)
                print(key, kept[key], flush=True)
                lines = (f' "{each}": {json.dumps(cell)}' for each, cell in kept.items())
                KEPT.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def lines_of(kept, name, published):
    def cells(how, text):
        found = (kept.get(f"{name}/{agents}/{how}") for agents in TEAMS)
        return [text(each) if each else "" for each in found]

    def outcome(cell):
        return f"**{cell['solved']:g}**" + f" ({cell['makespan']})" * bool(cell["makespan"])

    yield [f"Side {name}" if name.isdigit() else f"`{name}`", "Policy", *cells("alone", outcome)]
    for system, figures in published.items():
        yield ["", system, *map(str, figures), *[""] * (len(TEAMS) - len(figures))]
    yield ["", "With the shield", *cells("shield", outcome)]
    alone, shield = (cells(how, lambda cell: f"{cell['ms']:.1f}") for how in ("alone", "shield"))
    times = (f"{one} / {other}" if other else one for one, other in zip(alone, shield, strict=True))
    yield ["", "Milliseconds a step, without / with", *times]


def write_table(kept):
    published = {str(side): {"PRIMAL": each[-1]} for side, each in GRID.items()}
    published["20"]["SCRIMP"] = SCRIMP
    names = dict.fromkeys(key.split("/")[0] for key in kept)
    lines = [line for name in names for line in lines_of(kept, name, published.get(name, {}))]
    fill("agents.md", "pathfinding", table(["Map", "Agents", *map(str, TEAMS)], lines))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maps", nargs="*", type=Path, help="MovingAI .map files to score as well")
    maps = parser.parse_args().maps
    kept = json.loads(KEPT.read_text()) if KEPT.exists() else {}
    for side, (density, steps, episodes, primal) in GRID.items():
        teams = TEAMS[: len(primal)]
        measure(kept, side, teams, episodes, size=side, density=density, max_steps=steps)
    for path in maps:
        task = {"map_file": str(path.resolve()), "max_steps": MOVINGAI_STEPS}
        measure(kept, path.stem, MOVINGAI_TEAMS, MOVINGAI_EPISODES, **task)
    write_table(kept)


if __name__ == "__main__":
    main()
