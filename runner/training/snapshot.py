"""What a checkpoint holds: the state of a loop, gathered from its ranks and dealt back to them."""

import dataclasses
import logging
from collections.abc import Iterable

import numpy as np

from ...algos.data.circular_buffer import CircularBuffer
from ...contracts import Episode, RunError, State
from ..config.yaml_files import Tree
from ..redaction import Secrets, variables_in
from ..storage.replay_shards import buffers_in, load_shards, save_shards
from ..storage.run_folder import RunFolder
from ..storage.space_states import space_to_state
from ..user_code.identity import note_outputs
from .loop import Loop
from .outcome import outcome
from .progress import Progress

log = logging.getLogger(__name__)

# "rings" lists the shards of each env's circular buffers.
_BY_ENV = ("envs", "algorithm_envs", "rings")
# The parts that the config's values can get into.
_FROM_THE_CONFIG = ("envs", "algorithm_envs", "algorithm", "callbacks", "progress")


class Snapshots:
    def __init__(self, loop: Loop, folder: RunFolder, document: Tree) -> None:
        self._loop, self._folder, self._document = loop, folder, document
        self._secrets = Secrets(variables_in(document))
        self._lessons = loop.run.config.curriculum.lessons
        # The envs' state as the run finished. The final evaluation may then use or close them.
        self._final: State | None = None

    def save(self, interim: bool) -> None:
        loop, folder, run = self._loop, self._folder, self._loop.run
        by_env = self._gather_envs() if self._final is None else self._final
        if loop.stage == "called back":
            self._final = by_env
        self._check_weights()
        if loop.files is None:
            return
        spaces = loop.collector.envs.spaces
        state = by_env | {
            "spaces": {name: space_to_state(space) for name, space in vars(spaces).items()},
            "policy": dict(run.policy.state_dict()),
            "algorithm": loop.algorithm.state_dict(),
            "progress": run.progress.state_dict(),
            "callbacks": {name: each.state_dict() for name, each in loop.callbacks.items()},
            "iteration": {
                "stage": loop.stage,
                "has_row": loop.has_row,
                "metrics": run.metrics,
                "steps_before": run.steps_before,
                "episodes": [dataclasses.asdict(each) for each in run.episodes],
            },
        }
        for key in _FROM_THE_CONFIG:
            state[key] = self._secrets.concealed(state[key], self._lessons)
        saved = [each["saved"] for own in state["rings"].values() for each in own.values()]
        with folder.checkpoints.saving(run.steps):
            loop.files.flush_to_disk()
            note_outputs(folder, self._document)
            folder.checkpoints.save(
                run.steps,
                state,
                run.progress.best_steps,
                run.config.checkpoint.keep,
                [name for each in saved for *_, name in each],
                interim=interim,
                config=self._document,
                info=folder.read_info() | outcome(loop),
            )
            folder.update_info(steps=run.steps)

    def restore(self, state: State) -> None:
        """`state` counts on rank 0 only. Each rank is sent the state of its own envs."""
        loop, run = self._loop, self._loop.run
        for key in _FROM_THE_CONFIG if state else ():
            state[key] = self._secrets.revealed(state[key], self._lessons)
        indices = loop.comm.gather(loop.collector.envs.indices)
        own = loop.comm.scatter([_share(state, each, run.config.num_envs) for each in indices])
        run.policy.load_state_dict(own["policy"])
        run.progress = Progress.from_state(own["progress"])
        self._restore_iteration(own["iteration"])
        loop.algorithm.load_state_dict(own["algorithm"])
        if own["has_new_envs"]:
            self._spread_over_envs(own)
        else:
            if loop.comm.broadcast(bool(state and state["rings"])):
                self._restore_buffers(own)
            loop.algorithm.load_env_states(own["algorithm_envs"])
        for name, callback in loop.callbacks.items():
            if name in own["callbacks"]:
                callback.load_state_dict(own["callbacks"][name])

        afresh = loop.collector.load_env_states(own["envs"], own["clock"])
        if fresh := [index for part in loop.comm.gather(afresh) for index in part]:
            replays = run.config.env.replay_on_resume
            log.warning(
                "Envs %s start a fresh episode, so this resume is not exact: %s.",
                fresh,
                "theirs could not be replayed" if replays else "env.replay_on_resume is false",
            )

    def _gather_envs(self) -> State:
        loop, checkpoints = self._loop, self._folder.checkpoints
        states = loop.algorithm.env_states()
        buffers = buffers_in(states)
        with checkpoints.saving(loop.run.steps):
            if loop.comm.broadcast(any(loop.comm.gather(bool(buffers)))):
                save_shards(buffers.values(), loop.comm, checkpoints)
        notes: dict[int, State] = {}
        for (index, name), buffer in buffers.items():
            states[index] = {key: value for key, value in states[index].items() if key != name}
            notes.setdefault(index, {})[name] = {"written": buffer.written, "saved": buffer.saved}
        parts = loop.comm.gather((loop.collector.env_states(), states, notes))
        return {
            key: {index: each for part in parts for index, each in part[place].items()}
            for place, key in enumerate(_BY_ENV)
        }

    def _check_weights(self) -> None:
        loop, policy = self._loop, self._loop.run.policy
        sums = loop.comm.gather(sum(float(p.detach().double().sum()) for p in policy.parameters()))
        for name, weights in policy.named_parameters() if loop.comm.rank == 0 else ():
            if not weights.isfinite().all():
                raise RunError(f"the weights {name} are not finite at step {loop.run.steps}.")
        if len(set(sums)) > 1:
            log.warning(
                "The ranks' weights have drifted apart, as on processors that round differently. "
                "Rank 0's are saved, and a resume makes them equal again."
            )

    def _restore_iteration(self, state: State) -> None:
        loop, run = self._loop, self._loop.run
        loop.stage, loop.has_row = state["stage"], state["has_row"]
        run.metrics, run.steps_before = state["metrics"], state["steps_before"]
        run.episodes = [Episode(**each) for each in state["episodes"]]
        is_over = run.progress.reason_to_finish(run.config)
        if loop.stage == "finished" and not is_over:
            loop.stage = "logged"
        elif loop.stage == "logged" and is_over:  # By a limit that has been lowered.
            loop.stage = "called back"

    def _restore_buffers(self, own: State) -> None:
        """The learner's empty buffers are filled in place, and join the state of their envs."""
        buffers = buffers_in(self._loop.algorithm.env_states())
        for (index, name), buffer in buffers.items():
            note = own["rings"][index][name]
            buffer.written, buffer.saved = note["written"], note["saved"]
            own["algorithm_envs"][index][name] = buffer
        self._load_shards(buffers.values())

    def _spread_over_envs(self, own: State) -> None:
        """These buffers have no rows yet. The learner reads the shards that it needs."""
        states = own["algorithm_envs"]
        for index, notes in own["rings"].items():
            for name, note in notes.items():
                states[index][name] = CircularBuffer(np.empty(0), note["written"], note["saved"])
        self._loop.algorithm.spread_env_states(states, self._load_shards)

    def _load_shards(self, buffers: Iterable[CircularBuffer]) -> None:
        load_shards(buffers, self._loop.comm, self._folder.checkpoints)


def _share(state: State, indices: range, num_envs: int) -> State:
    """On more ranks than the run had envs, each rank's learner is shown the state of all."""
    has_new_envs = len(state["envs"]) < num_envs
    dealt = ("envs",) if has_new_envs else _BY_ENV
    own = {key: {i: state[key][i] for i in indices if i in state[key]} for key in dealt}
    return state | own | {"has_new_envs": has_new_envs, "clock": state["envs"][0]["clock"]}
