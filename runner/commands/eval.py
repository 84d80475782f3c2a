"""Score a run's policy, and watch or film it."""

import argparse
import json
from pathlib import Path

from . import add_stored_policy


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_stored_policy(parser)
    parser.add_argument(
        "overrides",
        nargs="*",
        metavar="KEY=VALUE",
        help="such as seed=7 eval.deterministic=false eval.max_steps=1000 env.kwargs.g=3.7",
    )
    parser.add_argument("--episodes", metavar="N", help="the same as eval.episodes=N")
    shown = parser.add_mutually_exclusive_group()
    shown.add_argument("--video", type=Path, metavar="FILE", help="film the episodes, as .mp4")
    shown.add_argument("--render", action="store_true", help="show the episodes in a window")
    parser.add_argument(
        "--trace",
        type=Path,
        metavar="FILE",
        help="write each step's observation, action and reward, as .jsonl",
    )
    parser.add_argument("--json", action="store_true", help="print the scores as JSON")


def run(args: argparse.Namespace) -> int:
    from ..playback.scoring import Outputs, score_run
    from ..playback.streams import stdout_to_stderr
    from ..storage.run_folder import RunFolder

    episodes = [] if args.episodes is None else [f"eval.episodes={args.episodes}"]
    with stdout_to_stderr():
        scores = score_run(
            RunFolder(args.folder),
            [*args.overrides, *episodes],
            args.best,
            args.checkpoint,
            Outputs(args.video, args.render, args.trace),
            args.trust,
        )
        for path in filter(None, (args.video, args.trace)):
            print(f"Wrote {path}")
    print(json.dumps(scores.as_data(), indent=2) if args.json else scores.as_text())
    return 0
