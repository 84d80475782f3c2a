"""One rank's part in a run: it assembles the loop, restores it, trains and records the end."""

import contextlib
import dataclasses
import logging
import os
import socket
from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from ..algos.algorithm import Algorithm, Context
from ..algos.collector import Collector
from ..algos.updates.compiler import Compiler
from ..contracts import Envs, derive_seed, shard
from ..envs.config import EnvConfig
from ..envs.group import GroupSpec
from ..envs.vector import VectorEnvs
from . import snapshot
from .callbacks.assembly import make_callbacks
from .callbacks.base import Run
from .config.schema import RunConfig
from .hardware import choose, set_up_torch
from .launch.ranks import Ranks
from .loop import Loop
from .progress import Progress
from .registry import learner_class
from .reporters.base import Reporter
from .reporters.files import LogFiles, last_row, strict
from .reporters.terminal import Terminal
from .run_folder import RunFolder
from .stored import load_policy, stored_config

log = logging.getLogger(__name__)


def train_rank(folder: RunFolder, ranks: Ranks, stop_signal: Callable[[], int]) -> None:
    """Train from the newest checkpoint, or from the start. Only rank 0 opens the folder."""
    with contextlib.ExitStack() as stack:
        try:
            session = _Session(folder, ranks, stack)
            session.train(stop_signal)
        except BaseException as error:
            ranks.announce_failure(error)
            with contextlib.suppress(OSError):  # The disk may be full.
                folder.update_info(status="failed")
            raise


class _Session:
    def __init__(self, folder: RunFolder, ranks: Ranks, stack: contextlib.ExitStack) -> None:
        self._folder, self._ranks, self._stack = folder, ranks, stack
        self._leads = ranks.rank == 0
        self._info: dict[str, Any] = {}
        config = None
        if self._leads:
            stack.enter_context(folder.lock.share())
            config, self._info = stored_config(folder), folder.read_info()
        self._config: RunConfig = ranks.broadcast(config)  # type: ignore[assignment]

    def train(self, stop_signal: Callable[[], int]) -> None:
        config, ranks, folder = self._config, self._ranks, self._folder
        places = ranks.gather({"host": socket.gethostname(), "pid": os.getpid()})
        if self._leads:
            folder.update_info(ranks=places)
        envs = self._make_envs(config.env, shard(range(config.num_envs), ranks.rank, ranks.size))
        algorithm = self._make_algorithm(envs)
        collector = Collector(envs, config.seed)
        run = Run(config, folder.path, algorithm.policy, Progress())
        callbacks = make_callbacks(config, collector, ranks, self._make_envs)
        loop = Loop(run, algorithm, collector, ranks, callbacks, [], None, stop_signal)
        self._restore(loop)
        if self._leads:
            self._open_reporters(loop)

        ranks.broadcast(ranks.gather(None))  # The clock starts when every rank is ready.
        signal = loop.train(partial(snapshot.save, loop, folder))
        if self._leads:
            folder.update_info(
                status="stopped" if signal else "finished",
                signal=signal or None,
                reason=None if signal else run.progress.reason_to_finish(config),
                steps=run.steps,
                compiled=algorithm.context.compiler.enabled,
                last_row=strict(run.metrics) or last_row(folder),
            )

    def _make_envs(self, env: EnvConfig, indices: range) -> Envs:
        config = self._config
        spec = GroupSpec(env, indices, config.env_seed, tuple(config.log.info))
        envs = VectorEnvs(spec, config.launcher.workers)
        self._stack.callback(envs.close)
        return envs

    def _make_algorithm(self, envs: Envs) -> Algorithm:
        config, ranks = self._config, self._ranks
        choices = ranks.broadcast(choose(config, envs.spaces, self._info) if self._leads else None)
        assert choices is not None
        device = set_up_torch(choices.device, config.launcher.threads or 1, ranks.local_rank)
        torch.manual_seed(derive_seed(config.seed, "weights"))
        compiler = Compiler(choices.compiled)
        context = Context(
            envs.spaces, config.seed, config.num_envs, envs.indices, ranks, device, compiler
        )
        algorithm = learner_class(config.algo.name, config.algo.entry_point)(config.algo, context)
        if self._leads:
            self._folder.update_info(
                **dataclasses.asdict(choices),
                threads=torch.get_num_threads(),
                parameters=sum(p.numel() for p in algorithm.policy.parameters() if p.requires_grad),
            )
        return algorithm

    def _restore(self, loop: Loop) -> None:
        checkpoints, source = self._folder.checkpoints, self._config.init_from
        manifest = checkpoints.find() if self._leads else None
        if self._ranks.broadcast(manifest is not None):
            snapshot.restore(loop, checkpoints.load(manifest) if manifest else {})
        elif source:
            weights = loop.run.policy.weights_from(load_policy(source)) if self._leads else None
            loop.run.policy.load_state_dict(self._ranks.broadcast(weights or {}))

    def _open_reporters(self, loop: Loop) -> None:
        config, folder = self._config, self._folder

        def add(reporter: Reporter) -> None:
            loop.reporters.append(reporter)
            self._stack.push(lambda kind, *_: reporter.close(failed=kind is not None))

        loop.files = LogFiles(folder, config, self._info["started"])
        add(loop.files)
        if config.wandb.mode != "disabled":
            try:
                from .reporters.wandb import Wandb
            except Exception as error:
                log.warning("wandb cannot be imported, and the run goes on without it: %s", error)
            else:
                add(Wandb(config.wandb, folder.read_config(), folder.path, self._info["id"]))
        if config.log.tensorboard:
            from .reporters.tensorboard import TensorBoard

            add(TensorBoard(folder.path / "tensorboard", loop.run.steps))
        add(Terminal())
