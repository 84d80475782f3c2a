"""Run drillbook beside its peers, in turns, and write the results, their table and their plot."""

import argparse
import json
import os
import platform
import sys
from dataclasses import asdict
from functools import partial
from pathlib import Path

from drillbook_side import drillbook_versions, measure_drillbook
from machine import cpu_model
from measurement import BenchmarkError
from pages import DOCS, fill
from peer_side import install, measure_peer, peer_versions
from speed_plot import write_plot
from speed_summary import DRILLBOOK
from speed_table import as_markdown
from workloads import WORKLOADS

RESULTS = Path(__file__).resolve().parent / "results" / "speed.json"


def parse_arguments():
    names = [workload.name for workload in WORKLOADS]
    peers = sorted({each.peer.name for workload in WORKLOADS for each in workload.contenders})
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "workloads", nargs="*", default=names, metavar="WORKLOAD", help=", ".join(names)
    )
    parser.add_argument("--turns", type=int, default=3, help="runs of each side (default: 3)")
    parser.add_argument(
        "--peers", nargs="+", default=peers, choices=peers, metavar="NAME", help=", ".join(peers)
    )
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.workloads if name not in names]:
        parser.error(f"unknown workload {unknown[0]}; choose from {', '.join(names)}")
    if arguments.turns < 1:
        parser.error("--turns must be at least 1")
    return arguments


def take_turns(workload, contenders, turns):
    """Alternate the sides, so that a drift in the machine's speed hits all of them alike."""
    sides = {DRILLBOOK: partial(measure_drillbook, workload)}
    sides |= {each.peer.title: partial(measure_peer, workload, each) for each in contenders}
    taken = {title: [] for title in sides}
    for turn in range(1, turns + 1):
        for title, measure in sides.items():
            run = measure()
            if run.work != workload.work:
                raise BenchmarkError(
                    f"{workload.name}: {title} did {run.work}, not {workload.work}"
                )
            print(
                f"{workload.name} {turn}/{turns} {title}: {run.steps_per_second:,.0f} steps/s, "
                f"start-up {run.startup_seconds:.1f} s",
                flush=True,
            )
            taken[title].append(asdict(run))
    return taken


def run_workload(workload, contenders, turns):
    for contender in contenders:
        install(contender.peer)
    taken = take_turns(workload, contenders, turns)
    sides = {DRILLBOOK: {"versions": drillbook_versions(), "turns": taken[DRILLBOOK]}}
    for contender in contenders:
        sides[contender.peer.title] = {
            "versions": peer_versions(contender.peer),
            "environment": contender.environment,
            "difference": contender.difference,
            "turns": taken[contender.peer.title],
        }
    return {
        "cpu": cpu_model(),
        "cores": os.cpu_count(),
        "python": platform.python_version(),
        "peers_left_out": [
            each.peer.title for each in workload.contenders if each not in contenders
        ],
        "sides": sides,
    }


def save(name, result):
    """Replace one workload's entry whole, since only figures of the same run are comparable."""
    stored = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    stored[name] = result
    results = {each.name: stored[each.name] for each in WORKLOADS if each.name in stored}
    RESULTS.parent.mkdir(exist_ok=True)
    RESULTS.write_text(json.dumps(results, indent=2) + "\n")
    return results


def main():
    arguments = parse_arguments()
    results = {}
    for workload in WORKLOADS:
        contenders = [each for each in workload.contenders if each.peer.name in arguments.peers]
        if workload.name in arguments.workloads and contenders:
            results = save(workload.name, run_workload(workload, contenders, arguments.turns))
    if not results:
        raise BenchmarkError("None of these peers runs any of these workloads.")
    print(f"\n{as_markdown(results)}")
    write_plot(results, DOCS / "images" / "speed.png")
    fill("performance.md", "speed", as_markdown(results))


if __name__ == "__main__":
    try:
        main()
    except BenchmarkError as error:
        sys.exit(str(error))
