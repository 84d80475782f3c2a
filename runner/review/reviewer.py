"""Composes configs as data: no code that they name is imported, and no variable is read."""

import copy
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ...contracts import ConfigError
from ..config.compose import Composer, Composition
from ..config.folders import BUILT_IN_FOLDER, choices
from ..config.layers import merge
from ..config.references import environment_hidden, resolve
from ..config.schema import RunConfig
from ..config.trees import Keys, dotted, leaves, without
from ..config.validation import to_document, validate_as_data
from ..config.yaml_files import Tree, read_text
from ..planning.jobs import Job, make_plan, settle
from ..storage.config_file import read_config_file
from .json_schema import current_schema, every_key, for_algo, with_defaults

# A job's effective values, by their dotted keys.
Settings = dict[str, Any]
# For a choice such as env=gym, which leaves the id to the user.
ANY_ID = "any/id"


class Reviewer(Composer):
    imports_learners = False

    def __init__(self, folders: Sequence[Path], file: Path | None = None) -> None:
        super().__init__(folders, file, read_config_file)
        self.folders = folders
        # Another revision's dataclasses are code. Its schema has their keys and defaults as data.
        self._schema = None if folders[0] == BUILT_IN_FOLDER else _read_schema(folders[0])

    def commands(self) -> list[str]:
        """The overrides of everything that the folders can compose."""
        algos, envs = choices(self.files, "algo"), choices(self.files, "env")
        return [
            *(f"+experiment={name}" for name in choices(self.files, "experiment")),
            *(f"algo={algo} env={env}" for algo in algos for env in envs),
            *(f"launcher={name}" for name in choices(self.files, "launcher")),
        ]

    def jobs(self, command: str) -> list[Job]:
        lines = command.split()
        with environment_hidden():
            if " env=" not in command:
                return make_plan(self, lines, multirun=False).jobs
            composition = self.compose(lines)
            env = composition.tree.get("env")
            if isinstance(env, dict) and not (env.get("id") or env.get("entry_point")):
                lines.append(f"env.id={ANY_ID}")
                composition = self.compose(lines)
            if "sweep" in composition.tree:
                return make_plan(self, lines, multirun=False).jobs
            # These are hundreds, and naming a folder for each would take a third of the time.
            config, _ = settle(self, composition)
            return [Job(config, to_document(config, composition.tree), Path(), composition)]

    def validate(self, composition: Composition) -> RunConfig:
        if self._schema is None:
            return validate_as_data(composition.tree)
        tree, retired, _ = self._as_of_its_revision(composition.tree)
        for path in retired:
            tree = without(tree, path)
        return validate_as_data(tree)

    def settings(self, job: Job) -> Settings:
        with environment_hidden():
            values = leaves(resolve(job.document))
        # The time would differ between any two operands.
        values |= {k: v for k, v in leaves(job.composition.tree).items() if "${now:" in repr(v)}
        if self._schema is not None:
            tree, retired, later = self._as_of_its_revision(job.composition.tree)
            values = {at: value for at, value in values.items() if not _within(at, later)}
            values |= {at: value for at, value in leaves(tree).items() if _within(at, retired)}
        return {dotted(at): value for at, value in values.items()}

    def settings_beside_jobs(self, command: str) -> Settings:
        """What a file says about the cluster and a search, which no job's config holds."""
        with environment_hidden():
            composition = self.compose(command.split())
        written = merge([each for each in composition.layers if each.path])
        values = leaves({key: written[key] for key in ("hydra", "sweep") if written.get(key)})
        if (launcher := composition.hydra["runtime"]["choices"].get("hydra/launcher")) != "basic":
            values["hydra/launcher",] = launcher
        # The jobs show the first two, and a folder's name is no part of an experiment.
        left_out = (("sweep", "grid"), ("sweep", "paired"), ("hydra", "run"), ("hydra", "sweep"))
        return {dotted(at): value for at, value in values.items() if at[:2] not in left_out}

    def _as_of_its_revision(self, tree: Tree) -> tuple[Tree, set[Keys], set[Keys]]:
        """The tree with that revision's defaults, the keys retired since, and those added since."""
        assert self._schema is not None
        then, now = (for_algo(each, tree.get("algo")) for each in (self._schema, current_schema()))
        keys_then, keys_now = every_key(then).keys(), every_key(now).keys()
        filled = copy.deepcopy(with_defaults(then, tree))
        if "sweep" not in tree:
            filled.pop("sweep", None)
        return filled, keys_then - keys_now, keys_now - keys_then


def _read_schema(folder: Path) -> Tree:
    path = folder / "schema.json"
    try:
        schema: Tree = json.loads(read_text(path))
        every_key(for_algo(schema, {}))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise ConfigError(f"{path}: it is not drillbook's schema. Generate it again.") from None
    return schema


def _within(path: Keys, sections: set[Keys]) -> bool:
    return any(path[:length] in sections for length in range(1, len(path) + 1))
