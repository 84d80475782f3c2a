"""Time to a score, from the command's start, beside peers with the RL Zoo's tuned settings."""

import json
import sys
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from commands import output_of
from pages import table
from peer_side import PEERS, install, python_of
from workloads import ONE_THREAD, ONE_XLA_THREAD, REUSE_MEMORY, SB3, SBX, TWO_BUSY_THREADS, Peer

SEEDS = (1, 2, 3)
WINDOW = 20  # A side is done when so many training episodes in a row average the target.
DRILLBOOK = "drillbook"


@dataclass(frozen=True)
class Race:
    task: str  # A function of peers/zoo_to_score.py.
    overrides: str
    target: int
    peers: dict[Peer, dict[str, str]]  # Each with its best placement on two cores.
    patience: int = 10  # A peer is stopped at this many times drillbook's seconds.


RACES = {
    f"time_{race.task}": race
    for race in (
        Race("ppo_cartpole", "algo=ppo env=cartpole", 475, {SB3: ONE_THREAD, SBX: ONE_XLA_THREAD}),
        Race(
            "sac_pendulum",
            "algo=sac env=pendulum",
            -200,
            {SB3: TWO_BUSY_THREADS | REUSE_MEMORY, SBX: {}},
        ),
        Race(
            "ppo_hopper",
            "algo=ppo env=hopper launcher.num_cpu=2",
            2000,
            {SB3: TWO_BUSY_THREADS | REUSE_MEMORY},
            patience=4,
        ),
    )
}


def time_drillbook(race, seed):
    with TemporaryDirectory() as scratch:
        overrides = [*race.overrides.split(), f"seed={seed}", "wandb.mode=disabled"]
        overrides += [f"stop.mean_return={race.target}", f"log.window={WINDOW}", "eval.final=false"]
        command = [sys.executable, "-m", "drillbook.runner.cli", "train", "hydra.run.dir=run"]
        launched = time.time()
        output_of(*command, *overrides, cwd=scratch)
        seconds = time.time() - launched
        last = json.loads(Path(scratch, "run", "metrics.jsonl").read_text().splitlines()[-1])
    reached = last["episode/return"] >= race.target
    return {"seconds": seconds, "steps": last["steps"], "reached": reached}


def time_peer(peer, race, seed, limit):
    arguments = (peer.name, race.task, seed, race.target, WINDOW, time.time(), limit)
    script = PEERS / "zoo_to_score.py"
    output = output_of(python_of(peer), script, *arguments, environment=race.peers[peer])
    return json.loads(output.splitlines()[-1])


def turn(file, measure, *arguments):
    """One whose result is in `file` is not taken again."""
    if not file.exists():
        result = measure(*arguments)
        file.write_text(json.dumps(result | {"seconds": round(result["seconds"], 1)}))
        print(f"{file.parent.name}, {file.stem}: {file.read_text()}", flush=True)
    return json.loads(file.read_text())


def run_race(race, folder):
    for peer in race.peers:
        install(peer)
    folder.mkdir(parents=True, exist_ok=True)
    results = defaultdict(list)
    for seed in SEEDS:
        ours = turn(folder / f"{DRILLBOOK}-{seed}.json", time_drillbook, race, seed)
        results[DRILLBOOK].append(ours)
        for peer in race.peers:
            file, limit = folder / f"{peer.name}-{seed}.json", race.patience * ours["seconds"]
            results[peer.title].append(turn(file, time_peer, peer, race, seed, limit))
    return results


def _seconds(turn):
    return f"{'' if turn['reached'] else '> '}{turn['seconds']:.1f}"


def _middle(turns):
    """A turn that ended short of the score counts as the slowest."""
    return sorted(turns, key=lambda each: (not each["reached"], each["seconds"]))[len(turns) // 2]


def _ratio(ours, theirs):
    bound = "> " * (not ours["reached"]) + "< " * (not theirs["reached"])
    return f"**{bound}{ours['seconds'] / theirs['seconds']:.2f}**"


def _rows(name, sides):
    for title, turns in sides.items():
        is_ours, race = title == DRILLBOOK, RACES[name]
        yield [
            f"`{name}`" * is_ours,
            f"{race.target:,}".replace("-", "−") * is_ours,
            f"`{race.overrides}`" if is_ours else title,
            ", ".join(f"{each['steps'] / 1000:.3g}k" for each in turns),
            ", ".join(map(_seconds, turns)),
            f"**{_seconds(_middle(turns))}**",
            "" if is_ours else _ratio(_middle(sides[DRILLBOOK]), _middle(turns)),
        ]


def race_table(summaries):
    header = ["Row", "Score", "Side", "Steps", "Seconds", "Median", "drillbook ÷ peer"]
    rows = [row for name in RACES if name in summaries for row in _rows(name, summaries[name])]
    return table(header, rows)
