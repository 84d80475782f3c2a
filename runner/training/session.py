"""One rank's part in a run: it assembles the loop, restores it, trains and records the end."""

import contextlib
import dataclasses
import os
import socket
from collections.abc import Callable
from typing import Any

import torch

from ...algos.algorithm import Algorithm, Context
from ...algos.backend.compiler import Compiler
from ...algos.data.collector import Collector
from ...algos.offline.core import Offline
from ...algos.offline.handover import hand_over
from ...algos.offline.logged_steps import LoggedSteps
from ...algos.offline.policy import OfflinePolicy
from ...algos.offline.source import DataSource, no_envs
from ...contracts import Communicator, ConfigError, Envs, State, derive_seed, shard
from ...envs.alike import check_alike
from ...envs.config import EnvConfig
from ...envs.group import GroupSpec
from ...envs.vector import VectorEnvs
from ..config.fitting import fit
from ..config.registry import learner_class
from ..config.scalars import plain
from ..config.schema import RunConfig
from ..config.validation import validate
from ..config.without_training import has_env
from ..config.yaml_files import Tree
from ..messages import describe_failure, exits_as_failures
from ..redaction import KNOWN_SECRETS, variables_in
from ..storage.run_folder import RunFolder
from ..stored_policy import open_source
from ..user_code.identity import note_outputs
from .callbacks.base import Callback, Run
from .callbacks.curriculum import Curriculum
from .callbacks.evaluation import Evaluation
from .callbacks.users import UserCallbacks
from .hardware import choose, set_up_torch
from .logged_data import RankData, deal_data, reads_data
from .logger_setup import open_loggers
from .loggers.rewind import last_row
from .loop import Loop, seed_global_generators
from .outcome import outcome
from .pending_resume import PendingResume
from .progress import Progress
from .snapshot import Snapshots


def train_rank(
    folder: RunFolder,
    comm: Communicator,
    stop_signal: Callable[[], int],
    local_rank: int = 0,
    announce_failure: Callable[[BaseException], None] = lambda _: None,
) -> None:
    """Train from the start, or as a pending resume says. Only rank 0 opens the folder."""
    with contextlib.ExitStack() as stack:
        try:
            with exits_as_failures():
                _Session(folder, comm, local_rank, stack).train(stop_signal)
        except BaseException as error:
            announce_failure(error)
            folder.record_failure(describe_failure(error))
            raise


class _Session:
    def __init__(
        self, folder: RunFolder, comm: Communicator, local_rank: int, stack: contextlib.ExitStack
    ) -> None:
        self._folder, self._comm, self._stack = folder, comm, stack
        self._local_rank, self._leads = local_rank, comm.rank == 0
        self._info: dict[str, Any] = {}
        self._document: Tree = {}
        self._pending: PendingResume | None = None
        stack.callback(self._note_outputs)  # An env may write until it is closed.
        self._envs = stack.enter_context(contextlib.ExitStack())
        config = None
        if self._leads:
            stack.enter_context(folder.lock.share())
            pending = self._pending = PendingResume.proposed(folder)
            self._document = pending.document if pending else folder.read_config()
            self._info = folder.read_info() | (pending.info if pending else {})
        KNOWN_SECRETS.names |= comm.broadcast(variables_in(self._document))
        if self._leads:
            config = fit(validate(self._document))[0]
        self._config: RunConfig = comm.broadcast(config)  # type: ignore[assignment]

    def train(self, stop_signal: Callable[[], int]) -> None:
        config, comm, folder = self._config, self._comm, self._folder
        processes = comm.gather({"host": socket.gethostname(), "pid": os.getpid()})
        if self._leads:
            self._record(ranks=processes)
        envs, data = self._make_envs_and_data()
        algorithm = self._make_algorithm(envs)
        collector = Collector(envs, config.seed)
        if data and isinstance(algorithm, Offline):
            collector = DataSource(envs, config.seed, data.own, data.held_out)
        elif data and data.joins_replay:
            LoggedSteps(data.own).join(algorithm)
        run = Run(config, folder.path, algorithm.policy, Progress())
        callbacks = self._make_callbacks(algorithm, collector)
        loop = Loop(run, algorithm, collector, comm, callbacks, [], None, stop_signal)
        snapshots = Snapshots(loop, folder, plain(self._document))
        self._restore(loop, snapshots, data)
        comm.broadcast(comm.gather(None))  # Until every rank has got here, a resume may fail.
        if self._pending:
            self._pending.commit(folder)
        if self._leads:
            open_loggers(loop, folder, self._document, self._info, self._stack)

        comm.broadcast(comm.gather(None))  # The clock starts when every rank is ready.
        loop.train(snapshots.save)
        if self._leads:
            facts = outcome(loop)
            facts["last_row"] = facts["last_row"] or last_row(folder.metrics_file)
            folder.update_info(**facts)

    def _note_outputs(self) -> None:
        if self._info and not self._folder.pending_file.exists():
            with contextlib.suppress(OSError, ConfigError):  # Neither is to hide how the run ended.
                note_outputs(self._folder, self._document)

    def _record(self, **facts: Any) -> None:
        if self._pending:
            self._pending.info.update(facts)
        else:
            self._folder.update_info(**facts)

    def _make_envs_and_data(self) -> tuple[Envs, RankData | None]:
        config, comm, envs, data = self._config, self._comm, None, None
        indices = shard(range(config.num_envs), comm.rank, comm.size)
        if has_env(config):
            envs = self._make_envs(config.env, indices)
            check_alike(config.env, dict(comm.broadcast(comm.gather((indices.start, envs.spaces)))))
        from_start = comm.broadcast(not self._pending or self._pending.checkpoint is None)
        if reads_data(config, from_start):
            spaces = envs.spaces if envs else None
            data = deal_data(config, spaces, comm, self._info.get("data"), self._record)
            envs = envs or no_envs(data.own.spaces, indices)
        assert envs is not None
        return envs, data

    def _make_envs(self, env: EnvConfig, indices: range, seed: int | None = None) -> Envs:
        config = self._config
        seed = config.env_seed if seed is None else seed
        spec = GroupSpec(env, indices, seed, tuple(config.log.info))
        envs = VectorEnvs(spec, config.launcher.workers)
        self._envs.callback(envs.close)
        return envs

    def _make_algorithm(self, envs: Envs) -> Algorithm:
        config, comm = self._config, self._comm
        choices = comm.broadcast(choose(config, envs.spaces, self._info) if self._leads else None)
        assert choices is not None
        device = set_up_torch(choices.device, config.launcher.threads or 1, self._local_rank)
        torch.manual_seed(derive_seed(config.seed, "weights"))
        seed_global_generators(config.seed, comm.rank, steps=0)
        compiler = Compiler(choices.compiled, quiet=not self._leads)
        context = Context(
            envs.spaces, config.seed, config.num_envs, envs.indices, comm, device, compiler, envs
        )
        algorithm = learner_class(config.algo.name, config.algo.entry_point)(config.algo, context)
        if self._leads:
            modules = torch.nn.ModuleList([algorithm.policy, *algorithm.components.values()])
            self._record(
                **dataclasses.asdict(choices),
                threads=torch.get_num_threads(),
                parameters=sum(p.numel() for p in modules.parameters() if p.requires_grad),
            )
        return algorithm

    def _make_callbacks(self, algorithm: Algorithm, collector: Collector) -> dict[str, Callback]:
        """In the order in which they run, by the names under which checkpoints hold their state."""
        config, comm = self._config, self._comm
        callbacks: dict[str, Callback] = {}
        if config.curriculum.lessons:
            callbacks["curriculum"] = Curriculum(
                config.curriculum, config.seed, collector, algorithm
            )
        if config.eval.enabled:
            callbacks["evaluation"] = Evaluation(
                config, collector, comm, self._make_envs, self._envs.close
            )
        if config.wandb.wants_videos and comm.rank == 0:
            from .callbacks.videos import Videos  # It needs the video extra.

            callbacks["videos"] = Videos(collector.envs)
        if config.callbacks:
            callbacks["users"] = UserCallbacks(config.callbacks, comm)
        return callbacks

    def _restore(self, loop: Loop, snapshots: Snapshots, data: RankData | None) -> None:
        config, pending = self._config, self._pending
        state = pending.state(self._folder) if pending else {}
        if pending and pending.forgets_scores:
            loop.save_by = 0  # Until then, `--best` finds the one of before.
        if self._comm.broadcast(bool(state)):
            snapshots.restore(state)
        elif config.init_from:
            self._start_from_source(loop, data)

    def _start_from_source(self, loop: Loop, data: RankData | None) -> None:
        """Its weights, and the statistics that their inputs and their values are scaled by."""
        weights, wrappers, units = None, {}, {}
        envs, policy = loop.collector.envs, loop.run.policy
        if self._leads:
            source = open_source(self._config)
            if isinstance(source.policy, OfflinePolicy):
                hand_over(source.policy, loop.algorithm, data.own if data else None)
                weights = policy.state_dict()
            else:
                weights = policy.weights_from(source.policy)
                wrappers, units = source.wrappers, source.units
            parent = RunFolder(str(self._config.init_from)).read_info()["id"]
            self._record(parent={"id": parent, "steps": source.steps})
        policy.load_state_dict(self._comm.broadcast(weights or {}))
        loop.algorithm.take_units(self._comm.broadcast(units))
        if wrappers := self._comm.broadcast(wrappers):
            state: State = {"wrappers": wrappers, "cores": {}, "episode": None}
            envs.load_state_dict(dict.fromkeys(envs.indices, state))
