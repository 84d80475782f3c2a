"""Reads one operand of `diff`: runs, a file, a conf folder or a git revision."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...contracts import ConfigError
from ..config.references import environment_hidden, resolve
from ..config.schema import RunConfig
from ..config.trees import flat
from ..storage.run_folder import RunFolder, walk_to_runs
from .definitions import Definition, Definitions, recorded_definitions, search_path
from .reviewer import Reviewer, Settings
from .revisions import find_commit, folders_at, modules_at
from .scopes import scope_of


@dataclass(frozen=True)
class Effect:
    """What a job comes to."""

    settings: Settings
    # By section.
    code: dict[str, Definition]
    # A stored run's is not validated again.
    config: RunConfig | None = None


@dataclass
class Operand:
    name: str
    # The jobs of each command, by their labels. An operand that is one thing has the command "".
    jobs: dict[str, dict[str, Effect]] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)


def read_operand(name: str, extra_folders: Sequence[Path]) -> Operand:
    path = Path(name)
    if runs := [folder for folder, files in walk_to_runs(path) if files is None]:
        runs.sort(key=lambda each: (len(str(each)), each))
        labels = {str(each.relative_to(path)): each for each in runs}
        return Operand(name, {"": {label: _stored(run) for label, run in labels.items()}})
    if path.is_dir():
        reviewer, commands = scope_of(path, extra_folders)
        # It may be the conf folder of another checkout.
        return _composed(name, reviewer, commands, search_path(path.resolve().parent))
    if path.exists():
        reviewer, commands = scope_of(path, extra_folders)
        if len(commands) > 1:
            raise ConfigError(f"{name} is only a part of a config. Compare revisions or folders.")
        definitions = Definitions(reviewer.folders[0].parent, search_path())
        return Operand(name, {"": _effects(reviewer, commands[0], definitions)})
    if commit := find_commit(name):
        return _revision(name, commit, extra_folders)
    raise ConfigError(
        f"{name} is not a run folder, a config file, a conf folder or a git revision."
    )


def _stored(run: Path) -> Effect:
    """As it ran: today's defaults and checks have no say in it."""
    folder = RunFolder(run)
    with environment_hidden():
        document = resolve(folder.read_config())
    return Effect(flat(document), recorded_definitions(document, folder.read_info()))


def _revision(name: str, commit: str, extra_folders: Sequence[Path]) -> Operand:
    with tempfile.TemporaryDirectory() as temporary:
        into = Path(temporary).resolve()
        try:
            reviewer = Reviewer(folders_at(commit, extra_folders, into))
        except ConfigError as error:
            raise ConfigError(str(error).replace(f"{into}/", f"{name}:")) from None
        operand = _composed(name, reviewer, reviewer.commands(), modules_at(commit, into))
    operand.errors = {at: error.replace(f"{into}/", "") for at, error in operand.errors.items()}
    return operand


def _composed(
    name: str, reviewer: Reviewer, commands: Sequence[str], path: Sequence[str]
) -> Operand:
    operand, definitions = Operand(name), Definitions(reviewer.folders[0].parent, path)
    for command in commands:
        try:
            operand.jobs[command] = _effects(reviewer, command, definitions)
        except ConfigError as error:
            operand.errors[command] = str(error)
    return operand


def _effects(reviewer: Reviewer, command: str, definitions: Definitions) -> dict[str, Effect]:
    jobs = reviewer.jobs(command)
    shared = reviewer.settings_beside_jobs(command)
    return {
        job.label: Effect(
            reviewer.settings(job) | shared, definitions.of(job.config, job.document), job.config
        )
        for job in jobs
    }
