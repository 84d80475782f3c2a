"""Write scripted demonstrations for env=fetch_pick_and_place."""

import argparse
from pathlib import Path

from ...contracts import ConfigError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="the .npz file to write")
    parser.add_argument("--episodes", type=int, default=100, metavar="N", help="default: 100")
    parser.add_argument("--seed", type=int, default=0, help="default: 0")


def run(args: argparse.Namespace) -> int:
    from ...algos.data.demonstrations import save_demonstrations
    from ..playback.outputs import check_output, keeping_earlier
    from ..playback.scripted import record_pick_and_place

    if args.episodes < 1:
        raise ConfigError(f"it is {args.episodes}. Give 1 or more.", "--episodes")
    check_output(args.file, ".npz", "FILE")
    episodes = record_pick_and_place(args.episodes, args.seed)
    with keeping_earlier(args.file) as draft, draft.open("wb") as file:
        save_demonstrations(file, episodes)
    successes = sum(bool(each.infos["is_success"][-1]) for each in episodes)
    print(f"Wrote {args.file}: {len(episodes)} episodes, of which {successes} end at their goal.")
    return 0
