"""Validates config files, and collects what a reviewer should know about them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...contracts import ConfigError, Spaces
from ..config.folders import BUILT_IN_FOLDER, GIVEN_FILE, short_path
from ..config.trees import dotted, leaves
from ..config.without_training import NO_ENV
from ..planning.jobs import Job
from ..user_code.importing import find_users_modules
from ..user_code.named import named_code
from .origins import departures, origin_of
from .reviewer import ANY_ID, Reviewer
from .scopes import scope_of


@dataclass
class Findings:
    """A fault in one file shows in many commands, so each line is kept once."""

    jobs: int = 0
    # With --envs: the spaces of each env that was built, or None if that failed.
    envs: dict[str, Spaces | None] | None = None
    errors: dict[str, None] = field(default_factory=dict)
    unchecked: dict[str, None] = field(default_factory=dict)
    # For each setting's place and key, why it is unused. None if it has an effect in any job.
    unused: dict[tuple[str, str], str | None] = field(default_factory=dict)

    @property
    def warnings(self) -> list[str]:
        return [
            f"{at}: {key} has no effect: {why}." for (at, key), why in self.unused.items() if why
        ]

    def note_effect(self, place: str, key: str, cause: str | None) -> None:
        self.unused[place, key] = self.unused.get((place, key), cause) and cause


def check(paths: Sequence[Path], extra_folders: Sequence[Path], envs: bool = False) -> Findings:
    findings = Findings(envs={} if envs else None)
    if envs:
        find_users_modules()
    scopes: Sequence[Path | None] = paths or (None,)
    for path in scopes:
        try:
            reviewer, commands = scope_of(path, extra_folders)
        except ConfigError as error:
            findings.errors[str(error)] = None
            continue
        for command in commands:
            _check_command(reviewer, command, path, findings)
    return findings


def _check_command(reviewer: Reviewer, command: str, path: Path | None, findings: Findings) -> None:
    file = _file_of(reviewer, command) or path
    try:
        jobs = reviewer.jobs(command)
    except ConfigError as error:
        message = " ".join([str(error), *getattr(error, "__notes__", ())])
        has_place = re.match(r".*?\.ya?ml:\d+: ", message) or message.startswith(f"{file}:")
        findings.errors[message if has_place else f"{file or command}: {message}"] = None
        return
    findings.jobs += len(jobs)
    for job in jobs:
        for setting in departures(reviewer, job):
            # A recipe is shared, so an experiment that makes one of its values unused is no fault.
            if file and setting.origin.startswith(f"{file}:"):
                findings.note_effect(setting.origin, setting.key, setting.unused)
        if file:
            _note_overruled(reviewer, job, file, findings)
        _note_unchecked(reviewer, job, file or command, findings)
        if findings.envs is not None and job.config.env.id not in (ANY_ID, NO_ENV):
            try:
                _check_envs(job, findings.envs, with_algo=not command.startswith("algo="))
            except ConfigError as error:
                _note_env_error(reviewer, job, error, file or command, findings)


def _check_envs(job: Job, built: dict[str, Spaces | None], with_algo: bool) -> None:
    """Nobody has chosen the many pairs of an algorithm and an env, so those need not fit."""
    from .env_check import try_env  # It brings numpy and Gymnasium.

    for env, is_evaluation in ((job.config.env, False), (job.config.evaluation_env, True)):
        if repr(env) not in built:
            built[repr(env)] = None
            built[repr(env)] = try_env(job.document, is_evaluation)
    if with_algo and (spaces := built[repr(job.config.env)]):
        job.config.algo.check(spaces)


def _note_env_error(
    reviewer: Reviewer, job: Job, error: ConfigError, where: Path | str, findings: Findings
) -> None:
    """One of drillbook's own presets may need an extra that its user does not."""
    files = (each.path for each in job.composition.layers if each.path)
    is_ours = all(each.is_relative_to(BUILT_IN_FOLDER) for each in files)
    lines = findings.unchecked if is_ours and "pip install" in str(error) else findings.errors
    lines[f"{origin_of(reviewer, job, error.key or 'env') or where}: {error}"] = None


def _file_of(reviewer: Reviewer, command: str) -> Path | None:
    """The experiment file that a command stands for."""
    name = command.removeprefix("+experiment=") or GIVEN_FILE
    path = reviewer.files.get(f"experiment/{name}")
    return short_path(path) if path else None


def _note_overruled(reviewer: Reviewer, job: Job, file: Path, findings: Findings) -> None:
    for layer in job.composition.layers:
        if not layer.path or layer.path.resolve() != file.resolve():
            continue
        for key in map(dotted, leaves(layer.tree)):
            if key not in layer.lines or key.startswith(("sweep.", "hydra.")):
                continue
            place, origin = f"{file}:{layer.lines[key]}", origin_of(reviewer, job, key)
            why = None if origin == place else f"{origin} sets it again"
            if why or (place, key) not in findings.unused:
                findings.note_effect(place, key, why)


def _note_unchecked(reviewer: Reviewer, job: Job, where: Path | str, findings: Findings) -> None:
    settings = reviewer.settings(job)
    notes = [(key, f"names the code {path}") for key, path in named_code(settings)]
    notes += [
        (key, "reads an environment variable")
        for key, value in settings.items()
        if "${oc.env:" in repr(value)
    ]
    if findings.envs is not None:
        notes = [(key, note) for key, note in notes if not key.startswith("env.")]
        if not job.config.env.replay_on_resume:
            notes.append(("env.replay_on_resume", "marks a real rig, which is built but not moved"))
    for key, note in notes:
        findings.unchecked[f"{origin_of(reviewer, job, key) or where}: {key} {note}."] = None
