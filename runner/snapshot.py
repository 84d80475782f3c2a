"""What a checkpoint holds: the state of a loop, gathered from its ranks and dealt back to them."""

import logging

from ..contracts import RunError, State
from .loop import Loop
from .progress import Progress
from .rings import load_rings, rings_in, save_rings
from .run_folder import RunFolder
from .space_states import space_to_state

log = logging.getLogger(__name__)

_BY_ENV = ("envs", "algorithm_envs", "rings")


def save(loop: Loop, folder: RunFolder) -> None:
    states = loop.algorithm.env_states()
    rings = rings_in(states)
    with folder.checkpoints.saving(loop.run.steps):
        if loop.comm.broadcast(any(loop.comm.gather(bool(rings)))):
            save_rings(rings.values(), loop.comm, folder.checkpoints)
    notes: dict[int, State] = {}
    for (index, name), ring in rings.items():
        states[index] = {key: value for key, value in states[index].items() if key != name}
        notes.setdefault(index, {})[name] = {"written": ring.written, "saved": ring.saved}
    parts = loop.comm.gather((loop.collector.env_states(), states, notes))
    sums = loop.comm.gather(
        sum(float(each.detach().double().sum()) for each in loop.run.policy.parameters())
    )
    if loop.files is None:
        return
    policy, progress, spaces = loop.run.policy, loop.run.progress, loop.collector.envs.spaces
    for name, weights in policy.named_parameters():
        if not weights.isfinite().all():
            raise RunError(f"the weights {name} are not finite at step {progress.steps}.")
    if len(set(sums)) > 1:
        log.warning(
            "The ranks' weights have drifted apart, as on processors that round differently. "
            "Rank 0's are saved, and a resume makes them equal again."
        )
    state = {
        "spaces": {name: space_to_state(space) for name, space in vars(spaces).items()},
        "policy": dict(policy.state_dict()),
        "algorithm": loop.algorithm.state_dict(),
        "progress": progress.state_dict(),
        "callbacks": {name: each.state_dict() for name, each in loop.callbacks.items()},
    }
    for key, by_rank in zip(_BY_ENV, zip(*parts, strict=True), strict=True):
        state[key] = {index: each for own in by_rank for index, each in own.items()}
    saved = [each["saved"] for own in state["rings"].values() for each in own.values()]
    pieces = [name for each in saved for *_, name in each]
    loop.files.flush_to_disk()
    keep = loop.run.config.checkpoint.keep
    with folder.checkpoints.saving(progress.steps):
        folder.checkpoints.save(progress.steps, state, progress.best_steps, keep, pieces)
    folder.update_info(steps=progress.steps)


def restore(loop: Loop, state: State) -> None:
    """`state` counts on rank 0 only. Each rank is sent the state of its own envs."""
    shares = [_share(state, indices) for indices in loop.comm.gather(loop.collector.envs.indices)]
    own = loop.comm.scatter(shares)
    loop.run.policy.load_state_dict(own["policy"])
    loop.run.progress = Progress.from_state(own["progress"])
    loop.algorithm.load_state_dict(own["algorithm"])
    if loop.comm.broadcast(bool(state.get("rings"))):
        _restore_rings(loop, own)
    loop.algorithm.load_env_states(own["algorithm_envs"])
    for name, callback in loop.callbacks.items():
        if name in own["callbacks"]:
            callback.load_state_dict(own["callbacks"][name])

    afresh = loop.collector.load_env_states(own["envs"])
    if indices := [index for part in loop.comm.gather(afresh) for index in part]:
        replays = loop.run.config.env.replay_on_resume
        log.warning(
            "Envs %s start a fresh episode, so this resume is not exact: %s.",
            indices,
            "theirs could not be replayed" if replays else "env.replay_on_resume is false",
        )


def _restore_rings(loop: Loop, own: State) -> None:
    """The learner's empty rings are filled where they are, and join the state of their envs."""
    rings = rings_in(loop.algorithm.env_states())
    for (index, name), ring in rings.items():
        note = own["rings"][index][name]
        ring.written, ring.saved = note["written"], note["saved"]
        own["algorithm_envs"][index][name] = ring
    load_rings(rings.values(), loop.comm, RunFolder(loop.run.run_dir).checkpoints)


def _share(state: State, indices: range) -> State:
    by_env = {key: state.get(key, {}) for key in _BY_ENV}
    return state | {key: {i: by_env[key][i] for i in indices if i in by_env[key]} for key in by_env}
