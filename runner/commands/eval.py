"""Score a run's policy, and watch or film it; or score several over a grid of conditions."""

import argparse
import json
import time
from pathlib import Path

from ...contracts import ConfigError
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
    grid = parser.add_argument_group("a table of scores")
    grid.add_argument(
        "-m",
        "--multirun",
        action="store_true",
        help="score one or more runs or sweeps over values such as env.kwargs.mass=1,8,12",
    )
    grid.add_argument(
        "--out", type=Path, metavar="DIR", help="where the files go (default: outputs/DATE_eval)"
    )
    grid.add_argument(
        "--jobs", type=int, metavar="N", help="cells at a time (default: one for each core)"
    )


def run(args: argparse.Namespace) -> int:
    for flag in ("video", "render", "trace") if args.multirun else ("out", "jobs"):
        if getattr(args, flag) not in (None, False):
            fix = "it shows one run in one condition. Drop -m." if args.multirun else "it needs -m."
            raise ConfigError(fix, f"--{flag}")
    if args.episodes is not None:
        args.overrides.append(f"eval.episodes={args.episodes}")
    return _score_grid(args) if args.multirun else _score_one(args)


def _score_grid(args: argparse.Namespace) -> int:
    from ..playback.grid import score_grid
    from ..playback.grid_output import as_text, write_grid
    from ..playback.streams import stdout_to_stderr
    from ..storage.atomic import check_writable

    if args.jobs is not None and args.jobs < 1:
        raise ConfigError("it must be at least 1.", "--jobs")
    out = args.out or Path("outputs", time.strftime("%Y-%m-%d_%H-%M-%S_eval"))
    check_writable(out.absolute(), "--out")
    # The folder of a sweep's job has = in its name.
    folders = [each for each in args.overrides if "=" not in each or Path(each).is_dir()]
    overrides = [each for each in args.overrides if each not in folders]
    paths = [args.folder, *map(Path, folders)]
    with stdout_to_stderr():
        grid = score_grid(paths, overrides, args.best, args.checkpoint, args.trust, args.jobs)
        print(f"Wrote {out}: {', '.join(each.name for each in write_grid(grid, out))}")
    print(json.dumps(grid.as_data(), indent=2) if args.json else as_text(grid))
    return int(any("error" in each for each in grid.results))


def _score_one(args: argparse.Namespace) -> int:
    from ..playback.scoring import Outputs, score_run
    from ..playback.streams import stdout_to_stderr
    from ..storage.run_folder import RunFolder

    with stdout_to_stderr():
        scores = score_run(
            RunFolder(args.folder),
            args.overrides,
            args.best,
            args.checkpoint,
            Outputs(args.video, args.render, args.trace),
            args.trust,
        )
        for path in filter(None, (args.video, args.trace)):
            print(f"Wrote {path}")
    print(json.dumps(scores.as_data(), indent=2) if args.json else scores.as_text())
    return 0
