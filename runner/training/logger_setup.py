"""Opens the loggers that a run's config asks for."""

import contextlib
from typing import Any

from ..config.scalars import plain
from ..config.yaml_files import Tree
from ..storage.run_folder import RunFolder
from .loggers.base import Logger
from .loggers.files import LogFiles
from .loggers.terminal import Terminal
from .loggers.wandb import Wandb, is_disabled
from .loop import Loop


def open_loggers(
    loop: Loop, folder: RunFolder, document: Tree, info: dict[str, Any], stack: contextlib.ExitStack
) -> None:
    """On rank 0, once the loop is restored. They close with `stack`."""
    config = loop.run.config

    def add(logger: Logger) -> None:
        loop.loggers.append(logger)
        stack.push(lambda kind, *_: logger.close(failed=kind is not None))

    loop.files = LogFiles(folder, config, info["started"], loop.run.progress, loop.logged_steps)
    add(loop.files)
    if not is_disabled(config.wandb):
        of_run = (plain(document), folder.path, info["id"], loop.logged_steps)
        add(Wandb(config.wandb, *of_run, has_finished=lambda: loop.stage == "finished"))
    if config.log.tensorboard:
        from .loggers.tensorboard import TensorBoard

        add(TensorBoard(folder.path / "tensorboard", loop.logged_steps))
    add(Terminal())
