"""Write episodes of a run's policy as a data set."""

import argparse
import math
from pathlib import Path
from statistics import fmean

from ...contracts import ConfigError
from . import add_stored_policy


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_stored_policy(parser)
    parser.add_argument(
        "overrides",
        nargs="*",
        metavar="KEY=VALUE",
        help="as for eval, such as eval.deterministic=false or env.kwargs.g=3.7",
    )
    parser.add_argument(
        "--out", type=Path, required=True, metavar="PATH", help="an .npz, .csv or .parquet file"
    )
    parser.add_argument("--episodes", default="100", metavar="N", help="default: 100")
    parser.add_argument(
        "--noise",
        type=float,
        default=0.0,
        metavar="X",
        help="a σ on continuous actions, whose bounds count as ±1, or a share of random choices",
    )
    parser.add_argument(
        "--seed", type=int, help="chooses the episodes (default: by the run's seed)"
    )


def run(args: argparse.Namespace) -> int:
    from ..datasets.writing import suffix_of, write_episodes
    from ..playback.outputs import check_output, keeping_earlier
    from ..playback.recording import record_episodes
    from ..playback.scoring import playing
    from ..storage.run_folder import RunFolder
    from ..training.callbacks.evaluation import warn_of_capped

    if not 0 <= args.noise < math.inf:
        raise ConfigError(f"it is {args.noise}. Give 0 or more.", "--noise")
    check_output(args.out, suffix_of(args.out, "--out"), "--out")
    overrides = [f"eval.episodes={args.episodes}", *args.overrides]
    with playing(RunFolder(args.folder), overrides, args.best, args.checkpoint, args.trust) as own:
        config, envs = own.config, own.envs
        seed = own.seeds.start if args.seed is None else args.seed
        keys = [*config.log.info, *getattr(getattr(config.algo, "her", None), "info_keys", ())]
        episodes, scored = record_episodes(envs, own.policy, config.eval, seed, args.noise, keys)
    warn_of_capped(scored, config.eval.max_steps)
    with keeping_earlier(args.out) as draft:
        write_episodes(draft, episodes, envs.spaces)
    print(
        f"Wrote {args.out}: {sum(each.length for each in scored):,} steps in {len(scored):,} "
        f"episodes, with a mean return of {fmean(each.score for each in scored):.5g}."
    )
    return 0
