"""Write a run's policy as ONNX, with its normaliser inside."""

import argparse
from pathlib import Path

from ..options import add_checkpoint


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="the run's folder")
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--best", action="store_true", help="use the best checkpoint")
    add_checkpoint(which)
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="where the model goes (default: DIR/policy.onnx)"
    )


def run(args: argparse.Namespace) -> int:
    from ..playback.onnx_file import CHECKED_OBSERVATIONS, export_run
    from ..run_folder import RunFolder

    path = args.out or args.folder / "policy.onnx"
    steps = export_run(RunFolder(args.folder), args.best, args.checkpoint, path)
    print(
        f"Wrote {path}: the policy of step {steps:,}. "
        f"It agrees with torch on {CHECKED_OBSERVATIONS} random observations."
    )
    return 0
