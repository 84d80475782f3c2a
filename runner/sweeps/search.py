"""An Optuna search: it proposes trials, has their jobs run, and learns from their scores."""

import itertools
import statistics
import sys
import threading
from collections.abc import Iterator
from typing import Any, cast

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.storages.journal import JournalFileBackend, JournalStorage
from optuna.trial import FrozenTrial, Trial, TrialState

from ...common.allocation import available_cores
from ...contracts import ConfigError, Metrics, derive_seed
from ..config.fitting import fit
from ..config.overrides import apply_values, override_line, parse_overrides, value_text
from ..config.schema import RunConfig
from ..config.sweep_schema import Interval
from ..config.validation import to_document, validate
from ..config.yaml_files import Tree, dump_yaml
from ..messages import describe_failure, say
from ..planning.cores import cores_of
from ..redaction import KNOWN_SECRETS
from ..storage.atomic import write_atomically
from ..storage.run_folder import PRUNED
from ..storage.sweep_folder import Record, StoredJob, StoredSearch, SweepFolder
from .journal import mend_journal
from .pruning import Curve, Pruning, best_trial, is_pruned, make_pruner
from .scheduler import Scheduler
from .stored_jobs import unfinished, with_wandb_group

_WATCHED_SEEDS = "seeds_that_the_pruner_sees"


class Search:
    def __init__(
        self, sweep: SweepFolder, record: Record, search: StoredSearch, world_size: int | None
    ) -> None:
        self._sweep, self._record, self._search = sweep, record, search
        self._world_size = world_size
        # Whether a trial failed under this command, perhaps without ever having a job.
        self.has_failures = False
        self._space = {key: _distribution(values) for key, values in search.config.space.items()}
        lowest = [override_line(key, _lowest(each)) for key, each in search.config.space.items()]
        config = fit(validate(apply_values(search.tree, parse_overrides(lowest))), world_size)[0]
        self._objective = config.objective
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        mend_journal(sweep.study_file)
        # The sweep's lock keeps other writers out, and Optuna's own would outlast a SIGKILL.
        journal = JournalFileBackend(str(sweep.study_file), cast(Any, threading.Lock()))
        self._study = optuna.create_study(
            storage=JournalStorage(journal),
            study_name="drillbook",
            direction="maximize" if self._objective.direction == "max" else "minimize",
            pruner=make_pruner(search.config),
            load_if_exists=True,
        )
        self._pruning = Pruning(self._study, search.config, bool(self._objective.limited))
        if _WATCHED_SEEDS not in self._study.user_attrs:  # It holds on any machine from now on.
            self._study.set_user_attr(_WATCHED_SEEDS, self._seeds_side_by_side(config))

    def run(self, scheduler: Scheduler) -> None:
        """Trials go in batches, so that no proposal depends on which job happened to end first."""
        while not scheduler.stop.signal and (batch := self._open_trials() or self._propose()):
            jobs = {Trial(self._study, each.number): self._jobs_of(each) for each in batch}
            self._sweep.write(self._record)
            self._train(jobs, scheduler)
            for trial, numbers in jobs.items():
                self._judge(trial, numbers, scheduler.display.ends)
            if self._open_trials():  # Their jobs were stopped, and `resume` continues them.
                break
        pruned = {each.number for each in self._study.get_trials(states=[TrialState.PRUNED])}
        scheduler.display.pruned = {
            number for number, job in enumerate(self._record.jobs) if job.trial in pruned
        }

    def report_best(self) -> bool:
        """Print and write the best setting. False if no trial has a score within the limits."""
        objective, best = self._objective, best_trial(self._study)
        if best is None:
            if self._study.get_trials(states=[TrialState.COMPLETE]):
                say(
                    f"\nNo trial had {' and '.join(objective.limits)} on every seed.",
                    file=sys.stderr,
                )
            return False
        groups = [{f"override /{group}": name} for group, name in self._search.groups.items()]
        seeds = self._search.seeds
        over_seeds = {"sweep": {"grid": {"seed": seeds}}} if len(seeds) > 1 else {"seed": seeds[0]}
        text = (
            "# @package _global_\n"
            f"# Trial {best.number} ({_label(best)}), with {objective.metric} {best.value:.5g}.\n"
            + dump_yaml({"defaults": groups, **self._experiment(best), **over_seeds})
        )
        write_atomically(self._sweep.best_file, text.encode())
        say(f"\nThe best setting, as an experiment file:\n\n{text}")
        say(f"Copy {self._sweep.best_file} to conf/experiment/, and run it with +experiment=best.")
        return True

    def _train(self, jobs: dict[Trial, list[int]], scheduler: Scheduler) -> None:
        """The pruner goes by the seeds that run side by side. The others wait for its verdict."""

        def run(seeds: slice) -> None:
            wanted = [n for trial, own in jobs.items() if not is_pruned(trial) for n in own[seeds]]
            scheduler.run(unfinished(self._sweep, self._record, wanted, self._world_size))

        watched = slice(self._study.user_attrs[_WATCHED_SEEDS])
        curves = {trial: [self._curve(n) for n in own[watched]] for trial, own in jobs.items()}
        others_wait = self._pruning.is_due
        with self._pruning.watching(curves):
            run(watched if others_wait else slice(None))
        if others_wait:
            run(slice(watched.stop, None))

    def _curve(self, number: int) -> Curve:
        job = self._record.jobs[number]
        return Curve(self._sweep.run_of(job), validate(job.config))

    def _seeds_side_by_side(self, config: RunConfig) -> int:
        if self._world_size:
            return 1
        if self._record.submitit and self._record.submitit["cluster"] == "slurm":
            return len(self._search.seeds)
        return max((self._record.cores or available_cores()) // cores_of(config), 1)

    def _open_trials(self) -> list[FrozenTrial]:
        return self._study.get_trials(states=[TrialState.RUNNING])

    def _propose(self) -> list[FrozenTrial]:
        config, done = self._search.config, len(self._study.trials)
        # Seeded afresh for each batch, so that a resumed search proposes the same.
        self._study.sampler = optuna.samplers.TPESampler(seed=derive_seed(config.seed, done))
        # Those that a damaged journal has lost.
        earlier = {job.trial: job.proposal for job in self._record.jobs}
        for number in range(done, min(done + config.parallel, config.trials)):
            if (proposal := earlier.get(number)) and self._is_in_space(proposal):
                self._study.enqueue_trial(proposal)
            self._study.ask(self._space)
        return self._open_trials()

    def _jobs_of(self, trial: FrozenTrial) -> list[int]:
        jobs = self._record.jobs
        if self._is_in_space(trial.params) and not any(job.trial == trial.number for job in jobs):
            try:
                jobs += list(self._new_jobs(trial))
            except ConfigError as error:
                cause = describe_failure(error)
                say(f"Trial {trial.number} ({_label(trial)}) failed: {cause}", file=sys.stderr)
        return [number for number, job in enumerate(jobs) if job.trial == trial.number]

    def _is_in_space(self, proposal: dict[str, Any]) -> bool:
        """A kill can cut a proposal short, and a stranger's journal could hold anything."""
        return proposal.keys() == self._space.keys() and all(
            proposal[key] in each.choices
            if isinstance(each, CategoricalDistribution)
            else isinstance(proposal[key], int | float)
            for key, each in self._space.items()
        )

    def _new_jobs(self, trial: FrozenTrial) -> Iterator[StoredJob]:
        names = map(str, itertools.count(len(self._record.jobs)))
        taken = {job.folder for job in self._record.jobs}
        free = (
            n for n in names if n not in taken and not (self._sweep.path / n / "run.json").exists()
        )
        seeds = self._search.seeds
        for seed in seeds:
            tree = self._tree(trial) | {"seed": seed}
            config, notes = fit(validate(tree), self._world_size)
            name = f"trial {trial.number}"
            document = with_wandb_group(to_document(config, tree), self._sweep, name)
            label = f"{name}: {_label(trial)}" + (f" seed={seed}" if len(seeds) > 1 else "")
            said = tuple(map(KNOWN_SECRETS.redacted, notes))
            yield StoredJob(next(free), label, document, said, trial.number, trial.params)

    def _judge(self, trial: Trial, numbers: list[int], ends: dict[int, str]) -> None:
        runs = [self._sweep.run_of(self._record.jobs[number]) for number in numbers]
        infos = [run.read_info() for run in runs if run.holds_run()]
        finished = [info for info in infos if info["status"] == "finished"]
        rows = [info["last_row"] for info in finished]
        if not numbers or "failed" in map(ends.get, numbers):
            self._fail(trial)
        elif is_pruned(trial) or any(info["reason"] == PRUNED for info in finished):
            self._study.tell(trial, state=TrialState.PRUNED)
        elif missing := [name for row in rows for name in self._objective.missing_in(row)]:
            say(f"Trial {trial.number} failed: its last row lacks {missing[0]}.", file=sys.stderr)
            self._fail(trial)
        elif len(rows) == len(numbers):
            self._score(trial, rows)

    def _fail(self, trial: Trial) -> None:
        self._study.tell(trial, state=TrialState.FAIL)
        self.has_failures = True

    def _score(self, trial: Trial, rows: list[Metrics]) -> None:
        """By the mean over the seeds. Each of them has to be within the limits."""
        objective = self._objective
        excesses = [max(each) for each in zip(*map(objective.excesses, rows), strict=True)]
        for limit, excess in zip(objective.limits, excesses, strict=True):
            if limit not in trial.constraints:
                trial.set_constraint(limit, excess)
        self._study.tell(trial, mean := statistics.fmean(row[objective.metric] for row in rows))
        outside = ", outside the limits" if max(excesses, default=0) > 0 else ""
        best = best_trial(self._study)
        so_far = f" The best is {best.value:.5g}." if best else ""
        say(f"Trial {trial.number} scored {mean:.5g}{outside}.{so_far}")

    def _tree(self, trial: FrozenTrial) -> Tree:
        return apply_values(self._search.tree, parse_overrides(_lines(trial)))

    def _experiment(self, trial: FrozenTrial) -> Tree:
        tree = {key: v for key, v in self._tree(trial).items() if key not in ("seed", "overwrite")}
        # The threads were shared out for this search on this machine.
        launcher = {k: v for k, v in tree["launcher"].items() if k != "threads"}
        # It has the recipes' values that the trial had, and is to get no others.
        return tree | {"launcher": launcher, "use_recipes": False}


def _distribution(values: Interval | list[Any]) -> BaseDistribution:
    if isinstance(values, list):
        # As text, because Optuna stores no choice that is itself a list.
        return CategoricalDistribution([value_text(each) for each in values])
    if values.integer:
        return IntDistribution(int(values.low), int(values.high), log=values.log)
    return FloatDistribution(values.low, values.high, log=values.log)


def _lowest(values: Interval | list[Any]) -> Any:
    if isinstance(values, list):
        return values[0]
    return int(values.low) if values.integer else values.low


def _lines(trial: FrozenTrial) -> list[str]:
    return [f"{key}={value}" for key, value in trial.params.items()]


def _label(trial: FrozenTrial) -> str:
    return " ".join(
        f"{key}={value:.4g}" if isinstance(value, float) else f"{key}={value}"
        for key, value in trial.params.items()
    )
