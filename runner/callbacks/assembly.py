"""Makes the callbacks that a config asks for, in the order in which they run."""

from collections.abc import Callable

from ...algos.collector import Collector
from ...contracts import Communicator, Envs
from ...envs.config import EnvConfig
from ..config.env_indices import evaluation_indices
from ..config.schema import RunConfig
from .base import Callback
from .curriculum import Curriculum
from .evaluation import Evaluation, global_randomness_kept
from .users import UserCallbacks


def make_callbacks(
    config: RunConfig,
    collector: Collector,
    comm: Communicator,
    make_envs: Callable[[EnvConfig, range], Envs],
) -> dict[str, Callback]:
    """By the names under which checkpoints hold their state."""
    callbacks: dict[str, Callback] = {}
    if config.curriculum.lessons:
        callbacks["curriculum"] = Curriculum(config.curriculum, config.seed, collector)
    if config.eval.enabled:
        envs = collector.envs if config.eval.on_training_env else None
        if comm.rank < len(indices := evaluation_indices(config)):
            env = config.evaluation_env.at(indices[comm.rank])
            # Every rank makes the same env, but a batched one may take its only seed when made.
            index = indices[comm.rank if config.env.batched else 0]
            with global_randomness_kept():
                envs = make_envs(env, range(index, index + 1))
        callbacks["evaluation"] = Evaluation(envs, collector, comm)
    if config.wandb.wants_videos and comm.rank == 0:
        from .videos import Videos  # It needs the video extra.

        callbacks["videos"] = Videos(collector.envs)
    if config.callbacks:
        callbacks["users"] = UserCallbacks(config.callbacks, comm)
    return callbacks
