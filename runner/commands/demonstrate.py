"""Record the scripted policy for env=fetch_pick_and_place, without a run of it."""

import argparse
import contextlib
from pathlib import Path

from ...contracts import ConfigError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="the .npz file to write")
    parser.add_argument("--episodes", type=int, default=100, metavar="N", help="default: 100")
    parser.add_argument("--seed", type=int, default=0, help="default: 0")


def run(args: argparse.Namespace) -> int:
    from ...algos.baselines.policy import ScriptedPolicy
    from ...envs.config import EnvConfig
    from ...envs.group import GroupSpec
    from ...envs.tasks.fetch_script import pick_and_place
    from ...envs.vector import VectorEnvs
    from ..config.training_schema import EvalConfig
    from ..datasets.writing import write_episodes
    from ..playback.outputs import check_output, keeping_earlier
    from ..playback.recording import record_episodes

    if args.episodes < 1:
        raise ConfigError(f"it is {args.episodes}. Give 1 or more.", "--episodes")
    check_output(args.file, ".npz", "FILE")
    env = EnvConfig(library="robotics", id="FetchPickAndPlace-v4")
    with contextlib.closing(VectorEnvs(GroupSpec(env, range(1), args.seed))) as envs:
        policy, config = (
            ScriptedPolicy(envs.spaces, pick_and_place),
            EvalConfig(episodes=args.episodes),
        )
        episodes, scored = record_episodes(envs, policy, config, args.seed)
    with keeping_earlier(args.file) as draft:
        write_episodes(draft, episodes, envs.spaces)
    successes = sum(bool(each.success) for each in scored)
    print(f"Wrote {args.file}: {len(episodes)} episodes, of which {successes} end at their goal.")
    return 0
