"""An Optuna search: it proposes trials, has their jobs run, and learns from their returns."""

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
from optuna.trial import FrozenTrial, TrialState

from ...contracts import ConfigError, derive_seed
from ..config.fitting import fit
from ..config.overrides import apply_values, parse_overrides, value_text
from ..config.sweep_schema import Interval
from ..config.validation import to_document, validate
from ..config.yaml_files import Tree, dump_yaml
from ..messages import describe_failure, say
from ..redaction import KNOWN_SECRETS
from ..storage.atomic import write_atomically
from ..storage.sweep_folder import Record, StoredJob, StoredSearch, SweepFolder
from .journal import mend_journal
from .scheduler import Scheduler
from .stored_jobs import unfinished, with_wandb_group


class Search:
    def __init__(
        self, sweep: SweepFolder, record: Record, search: StoredSearch, world_size: int | None
    ) -> None:
        self._sweep, self._record, self._search = sweep, record, search
        self._world_size = world_size
        # Whether a trial failed under this command, perhaps without ever having a job.
        self.has_failures = False
        self._space = {key: _distribution(values) for key, values in search.config.space.items()}
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        mend_journal(sweep.study_file)
        # The sweep's lock keeps other writers out, and Optuna's own would outlast a SIGKILL.
        journal = JournalFileBackend(str(sweep.study_file), cast(Any, threading.Lock()))
        self._study = optuna.create_study(
            storage=JournalStorage(journal),
            study_name="drillbook",
            direction="maximize",
            load_if_exists=True,
        )

    def run(self, scheduler: Scheduler) -> None:
        """Trials go in batches, so that no proposal depends on which job happened to end first."""
        while not scheduler.stop.signal and (batch := self._open_trials() or self._propose()):
            numbers = {trial.number: self._jobs_of(trial) for trial in batch}
            self._sweep.write(self._record)
            every = itertools.chain(*numbers.values())
            scheduler.run(unfinished(self._sweep, self._record, every, self._world_size))
            for trial, jobs in numbers.items():
                self._judge(trial, jobs, scheduler.display.ends)
            if self._open_trials():  # Their jobs were stopped, and `resume` continues them.
                return

    def report_best(self) -> bool:
        """Print and write the best setting. False if no trial has given a return."""
        if not self._study.get_trials(states=[TrialState.COMPLETE]):
            return False
        best = self._study.best_trial
        groups = [{f"override /{group}": name} for group, name in self._search.groups.items()]
        seeds = self._search.seeds
        over_seeds = {"sweep": {"grid": {"seed": seeds}}} if len(seeds) > 1 else {"seed": seeds[0]}
        text = (
            "# @package _global_\n"
            f"# Trial {best.number}, with a final evaluation return of {best.value:.5g}.\n"
            + dump_yaml({"defaults": groups, **self._experiment(best), **over_seeds})
        )
        write_atomically(self._sweep.best_file, text.encode())
        say(f"\nThe best setting, as an experiment file:\n\n{text}")
        say(f"Copy {self._sweep.best_file} to conf/experiment/, and run it with +experiment=best.")
        return True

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

    def _judge(self, trial: int, numbers: list[int], ends: dict[int, str]) -> None:
        runs = [self._sweep.run_of(self._record.jobs[number]) for number in numbers]
        infos = [run.read_info() for run in runs if run.holds_run()]
        finished = [info for info in infos if info["status"] == "finished"]
        returns = [info["last_row"].get("eval/return") for info in finished]
        if not numbers or None in returns or "failed" in map(ends.get, numbers):
            self._study.tell(trial, state=TrialState.FAIL)
            self.has_failures = True
        elif len(returns) == len(numbers):
            mean = statistics.fmean(returns)
            self._study.tell(trial, mean)
            say(f"Trial {trial} scored {mean:.5g}. The best is {self._study.best_value:.5g}.")

    def _tree(self, trial: FrozenTrial) -> Tree:
        return apply_values(self._search.tree, parse_overrides(_lines(trial)))

    def _experiment(self, trial: FrozenTrial) -> Tree:
        tree = {key: v for key, v in self._tree(trial).items() if key not in ("seed", "overwrite")}
        # The threads were shared out for this search on this machine.
        return tree | {"launcher": {k: v for k, v in tree["launcher"].items() if k != "threads"}}


def _distribution(values: Interval | list[Any]) -> BaseDistribution:
    if isinstance(values, list):
        # As text, because Optuna stores no choice that is itself a list.
        return CategoricalDistribution([value_text(each) for each in values])
    if values.integer:
        return IntDistribution(int(values.low), int(values.high), log=values.log)
    return FloatDistribution(values.low, values.high, log=values.log)


def _lines(trial: FrozenTrial) -> list[str]:
    return [f"{key}={value}" for key, value in trial.params.items()]


def _label(trial: FrozenTrial) -> str:
    return " ".join(
        f"{key}={value:.4g}" if isinstance(value, float) else f"{key}={value}"
        for key, value in trial.params.items()
    )
