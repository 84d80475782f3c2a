"""Scores runs over a grid of conditions, all on the same episodes."""

import itertools
import math
import multiprocessing
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm

from ...common.allocation import available_cores
from ...common.processes import die_with_parent
from ...contracts import ConfigError, RunError
from ..config.overrides import MAX_JOBS, parse_overrides, swept_lines
from ..config.scalars import plain
from ..config.schema import RunConfig
from ..config.trees import flat
from ..messages import describe_failure, exits_as_failures
from ..storage.run_folder import RunFolder, walk_to_runs
from .scoring import Outputs, score_run, settings_of

# A cell's "run", its "condition", and its scores as `eval --json` has them, or else an "error".
Result = dict[str, Any]


@dataclass(frozen=True)
class Grid:
    # The values of each key that has several.
    axes: dict[str, list[Any]]
    # The runs that differ only in their seed, together.
    settings: list[list[str]]
    # By run, and then by condition, with the last axis changing fastest.
    results: list[Result]
    notes: list[str]

    def as_data(self) -> dict[str, Any]:
        return {"axes": self.axes, "notes": self.notes, "results": self.results}


@dataclass(frozen=True)
class _Cell:
    run: Path
    checkpoint: int
    overrides: list[str]
    trust: bool


def score_grid(
    paths: Sequence[Path],
    overrides: Sequence[str],
    best: bool,
    checkpoint: int | None,
    trust: bool,
    jobs: int | None,
) -> Grid:
    runs, lines = _runs_in(paths), _lines_by_key(overrides)
    if len(runs) * math.prod(map(len, lines.values())) > MAX_JOBS:
        raise ConfigError(f"a table may have at most {MAX_JOBS:,} cells. Split it.")
    conditions = [list(each) for each in itertools.product(*lines.values())]
    # What was typed comes later, and so wins.
    shared = _episodes_of(runs[0], conditions[0], trust) if len(runs) > 1 else []
    # Found now, because a run that is training would have a newer one for each cell.
    steps = {run: _steps_of(run, best, checkpoint) for run in runs}
    cells = [_Cell(run, steps[run], shared + each, trust) for run in runs for each in conditions]
    for each in conditions[1:]:
        settings_of(RunFolder(runs[0]), each, trust)
    configs = [settings_of(RunFolder(run), shared + conditions[0], trust)[0] for run in runs]

    scores = _score_all(cells, jobs or _default_jobs(runs))
    labels = itertools.product(runs, map(_values_of, conditions))
    results = [
        {"run": str(run), "condition": condition, **own}
        for (run, condition), own in zip(labels, scores, strict=True)
    ]
    axes = {key: [_values_of([x])[key] for x in own] for key, own in lines.items() if len(own) > 1}
    return Grid(axes, _by_setting(runs), results, _unlike_conditions(configs))


def _runs_in(paths: Sequence[Path]) -> list[Path]:
    runs: dict[Path, Path] = {}
    for path in paths:
        found = [folder for folder, files in walk_to_runs(path) if files is None]
        if not found:
            raise ConfigError(f"{path} is not a run's folder, and has none below it.")
        for run in sorted(found, key=lambda each: (len(str(each)), each)):
            runs.setdefault(run.resolve(), run)
    return [*runs.values()]


def _lines_by_key(overrides: Sequence[str]) -> dict[str, list[str]]:
    """`seed` chooses the episodes, and as `eval.seed` also how each run's env is made."""
    renamed = [f"eval.{each}" if each.startswith("seed=") else each for each in overrides]
    return {
        each.key_or_group: [*dict.fromkeys(swept_lines(each))] for each in parse_overrides(renamed)
    }


def _values_of(lines: Sequence[str]) -> dict[str, Any]:
    return {each.key_or_group: plain(each.value()) for each in parse_overrides(lines)}


def _episodes_of(run: Path, overrides: Sequence[str], trust: bool) -> list[str]:
    config, seeds = settings_of(RunFolder(run), overrides, trust)
    return [
        *(f"eval.seed={seeds.start}", f"eval.episodes={len(seeds)}"),
        f"eval.max_steps={config.eval.max_steps}",
    ]


def _steps_of(run: Path, best: bool, checkpoint: int | None) -> int:
    folder = RunFolder(run)
    folder.read_info()
    try:
        manifest = folder.checkpoints.find(checkpoint, best, with_replay=False)
    except ConfigError as error:
        raise ConfigError(f"{run}: {error}") from None
    if manifest is None:
        raise ConfigError(f"{run} has no intact checkpoint yet.")
    return manifest.steps


def _default_jobs(runs: Sequence[Path]) -> int:
    """A simulator that exists only once, or has a port of its own, takes one cell at a time."""
    documents = [RunFolder(run).read_config() for run in runs]
    is_single = any(
        each["eval"]["on_training_env"]
        or each["env"]["per_env"]
        or not each["env"]["replay_on_resume"]
        for each in documents
    )
    return 1 if is_single else available_cores()


def _score_all(cells: Sequence[_Cell], jobs: int) -> list[Result]:
    # Forked, because a new process would take longer to import torch than most cells to play.
    forking = multiprocessing.get_context("fork")
    pool = ProcessPoolExecutor(min(jobs, len(cells)), forking, _start_worker)
    try:
        scores = pool.map(_score, cells)
        return list(tqdm(scores, total=len(cells), unit="cell", leave=False, disable=None))
    except BrokenExecutor:
        raise RunError("a process that was scoring a cell has died, and its env with it.") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker() -> None:
    die_with_parent()
    torch.set_num_threads(1)


def _score(cell: _Cell) -> Result:
    """A simulator that fails in one condition is a finding, and the other cells still count."""
    folder, no_files = RunFolder(cell.run), Outputs(video=None, render=False, trace=None)
    try:
        with exits_as_failures():
            scores = score_run(folder, cell.overrides, False, cell.checkpoint, no_files, cell.trust)
    except ConfigError:
        raise
    except Exception as error:
        return {"steps": cell.checkpoint, "error": describe_failure(error)}
    return scores.as_data()


def _by_setting(runs: Sequence[Path]) -> list[list[str]]:
    groups: dict[str, list[str]] = {}
    for run in runs:
        document = RunFolder(run).read_config()
        own = {k: v for k, v in document.items() if k not in ("seed", "wandb", "launcher")}
        # Each seed may have a parent of its own.
        groups.setdefault(repr(own | {"init_from": bool(own["init_from"])}), []).append(str(run))
    return [*groups.values()]


def _unlike_conditions(configs: Sequence[RunConfig]) -> list[str]:
    """Each run is scored in its own env, where no override says otherwise."""
    envs = [flat({"env": each.env.label, "env.kwargs": each.env.kwargs}) for each in configs]
    keys = dict.fromkeys(key for each in envs for key in each)
    unlike = [key for key in keys if len({repr(each.get(key)) for each in envs}) > 1]
    note = f"The runs differ in {', '.join(unlike)}, and each has its own. Set it to compare them."
    return [note] if unlike else []
