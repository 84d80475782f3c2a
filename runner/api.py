"""The commands, from Python."""

from __future__ import annotations

import contextlib
import functools
import os
import shlex
import signal
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..common.handover import FACTORY, offering
from ..contracts import ConfigError, RunError
from .cli import parse
from .commands.resume import resume as resume_parsed
from .commands.train import train as train_parsed
from .config.mappings import mapping_lines
from .config.overrides import override_line
from .launch import launcher
from .messages import in_ipython, show_log
from .storage.run_folder import RunFolder
from .storage.sweep_folder import SweepFolder
from .stored_policy import load_policy
from .user_code.factories import Factory, entry_point_of, pack
from .user_code.fingerprints import import_path_of

if TYPE_CHECKING:
    import pandas as pd

    from ..algos.policy import Policy

# A mapping of keys to values, or the command's arguments.
Config = Mapping[str, Any] | Sequence[str]
EnvFactory = Callable[..., Any]


@dataclass(frozen=True)
class Result(launcher.Result):
    """Its policy and its metrics are read from the folder on first use."""

    @functools.cached_property
    def policy(self) -> Policy:
        if SweepFolder(self.run_dir).holds_sweep():
            raise ConfigError("a sweep has a policy for each job. Give load_policy a job's folder.")
        return load_policy(self.run_dir)

    @functools.cached_property
    def metrics(self) -> pd.DataFrame:
        """The rows of metrics.jsonl, or of a sweep, those that `load_runs` gives."""
        import pandas as pd

        from .report.frame import load_runs
        from .report.metrics_file import read_rows

        if SweepFolder(self.run_dir).holds_sweep():
            return load_runs(self.run_dir)
        return pd.DataFrame(read_rows(RunFolder(self.run_dir).metrics_file, [], is_growing=False))


def train(config: Config = (), env: EnvFactory | None = None, *, overrides: Config = ()) -> Result:
    """Do what `drillbook train` does. `env` is any callable that returns a new env.

    `overrides` go on top of `config`. Bad input raises `ConfigError`, and a failed run raises too.
    A run that a signal stopped is saved, and then raises `SystemExit`, so that the calling program
    stops as well. In Jupyter and IPython an interrupt raises `KeyboardInterrupt` instead.
    """
    with _calling([config, overrides], env) as arguments:
        parsed = parse(["train", *arguments])
        if parsed.cfg or parsed.info:
            raise ConfigError("--cfg and --info are for the command line, as they make no run.")
        return _checked(train_parsed(parsed))


def resume(
    run_dir: str | os.PathLike[str],
    overrides: Config = (),
    *,
    env: EnvFactory | None = None,
    checkpoint: int | None = None,
    trust: bool = False,
) -> Result:
    """Do what `drillbook resume` does. A run that was given a factory needs it again, as `env`."""
    flags = [] if checkpoint is None else [f"--checkpoint={checkpoint}"]
    flags += ["--trust"] if trust else []
    with _calling([overrides], env, _stored_entry_point(run_dir) if env else None) as arguments:
        parsed = parse(["resume", str(Path(run_dir).absolute()), *arguments, *flags])
        return _checked(resume_parsed(parsed))


def evaluate(
    run_dir: str | os.PathLike[str],
    overrides: Config = (),
    *,
    env: EnvFactory | None = None,
    episodes: int | None = None,
    best: bool = False,
    checkpoint: int | None = None,
    video: str | os.PathLike[str] | None = None,
    trust: bool = False,
) -> dict[str, Any]:
    """What `drillbook eval --json` prints. `env` is the run's factory again, or another."""
    from .playback.scoring import Outputs, score_run

    stored = _stored_entry_point(run_dir) if env else None
    is_same = env is not None and entry_point_of(env) == stored
    more = {} if episodes is None else {"eval.episodes": episodes}
    outputs = Outputs(Path(video) if video else None, render=False, trace=None)
    with _calling([overrides, more], env, stored if is_same else None) as lines:
        return score_run(RunFolder(run_dir), lines, best, checkpoint, outputs, trust).as_data()


@contextlib.contextmanager
def _calling(
    configs: Sequence[Config], env: EnvFactory | None, stored: str | None = None
) -> Iterator[list[str]]:
    """The arguments for a command. `env` stands in for a `stored` factory, whatever its name."""
    show_log()
    arguments = [line for config in configs for line in _arguments_of(config)]
    factories = {}
    if env is not None:
        path = entry_point_of(env)
        if stored and (stored == path or stored.startswith(FACTORY)):
            path = stored
        else:
            arguments.append(override_line("env.entry_point", path))
        factories = {path: Factory(env)} if path.startswith(FACTORY) else {}
    with offering(factories, pack):
        yield arguments


def _arguments_of(config: Config) -> list[str]:
    if isinstance(config, Mapping):
        is_learner = isinstance(config.get("algo"), type)
        renamed = {"algo": "algo.name"} if is_learner else {}
        return mapping_lines({renamed.get(k, k): each for k, each in config.items()}, _path_of)
    return shlex.split(config) if isinstance(config, str) else list(config)


def _path_of(target: Any, key: str) -> str:
    """For a class or a function in a config, which holds only its name."""
    path = import_path_of(target)
    if key == "env" or (key == "env.entry_point" and not path):
        raise ConfigError(
            "give a factory beside the config, as in train(config, env=factory).", key
        )
    if path:
        return path
    name = getattr(target, "__name__", "")
    if getattr(sys.modules["__main__"], name, None) is target:
        return f"__main__:{name}"
    raise ConfigError(
        "a config holds a class or a function by its name. Define it with `class` or `def` at the "
        "top level of your notebook, script or module.",
        key,
    )


def _stored_entry_point(run_dir: str | os.PathLike[str]) -> str | None:
    if (sweep := SweepFolder(run_dir)).holds_sweep():
        record = sweep.read()
        document = record.search.tree if record.search else record.jobs[0].config
    else:
        (folder := RunFolder(run_dir)).read_info()  # It says so if there is no run.
        document = folder.read_config()
    return (document.get("env") or {}).get("entry_point")


def _checked(result: launcher.Result) -> Result:
    if result.exit_status == 128 + signal.SIGINT and in_ipython():
        raise KeyboardInterrupt
    if result.exit_status > 128:
        raise SystemExit(result.exit_status)
    if result.exit_status:
        raise RunError(f"not every job of the sweep in {result.run_dir} finished.")
    return Result(result.run_dir)
