"""Write a run's policy as ONNX, with its normaliser and wrappers inside."""

import argparse
from pathlib import Path

from . import add_stored_policy


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_stored_policy(parser)
    parser.add_argument(
        "overrides",
        nargs="*",
        metavar="env.entry_point=MODULE:CALLABLE",
        help="the env's factory, if the run has wrappers and was given that in Python",
    )
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="where the model goes (default: DIR/policy.onnx)"
    )
    parser.add_argument(
        "--bare", action="store_true", help="leave env.wrappers out, and apply them yourself"
    )


def run(args: argparse.Namespace) -> int:
    from ..playback.exporting import export_run
    from ..playback.onnx_file import CHECKED_OBSERVATIONS
    from ..storage.run_folder import RunFolder

    path = args.out or args.folder / "policy.onnx"
    folder = RunFolder(args.folder)
    steps, stages = export_run(
        folder, args.overrides, args.best, args.checkpoint, path, args.bare, args.trust
    )
    holds = f", with {', '.join(stages.names)} inside" if stages.names else ""
    holds += f", without {', '.join(stages.left_out)}" if stages.left_out else ""
    holds += ", without any wrappers" if args.bare else ""
    print(
        f"Wrote {path}: the policy of step {steps:,}{holds}. "
        f"It agrees with torch on {CHECKED_OBSERVATIONS} random observations."
    )
    return 0
