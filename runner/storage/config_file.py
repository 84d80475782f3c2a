"""Reads the file that `--config` names, which may be a stored run's."""

from pathlib import Path

from ..config.yaml_files import Tree, read_yaml
from .upgrade import is_config_of_format_1, upgrade_config


def read_config_file(file: Path) -> Tree:
    """A run's config.yaml is read in the present format."""
    if file.name == "config.yaml":
        from .run_folder import RunFolder  # It brings numpy, which `plan` does without.

        if (run := RunFolder(file.parent)).holds_run():
            # `overwrite` was said of the run's own folder.
            return {key: each for key, each in run.read_config().items() if key != "overwrite"}
    document = read_yaml(file)
    if is_config_of_format_1(document):
        upgrade_config(document, lambda: None, None)
    return document
