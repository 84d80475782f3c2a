"""Makes the callbacks that a config asks for, in the order in which they run."""

from collections.abc import Callable

from ....algos.data.collector import Collector
from ....contracts import Communicator, Envs
from ....envs.config import EnvConfig
from ...config.schema import RunConfig
from .base import Callback
from .curriculum import Curriculum
from .evaluation import Evaluation
from .users import UserCallbacks


def make_callbacks(
    config: RunConfig,
    collector: Collector,
    comm: Communicator,
    make_envs: Callable[[EnvConfig, range], Envs],
    close_envs: Callable[[], None],
) -> dict[str, Callback]:
    """By the names under which checkpoints hold their state."""
    callbacks: dict[str, Callback] = {}
    if config.curriculum.lessons:
        callbacks["curriculum"] = Curriculum(config.curriculum, config.seed, collector)
    if config.eval.enabled:
        callbacks["evaluation"] = Evaluation(config, collector, comm, make_envs, close_envs)
    if config.wandb.wants_videos and comm.rank == 0:
        from .videos import Videos  # It needs the video extra.

        callbacks["videos"] = Videos(collector.envs)
    if config.callbacks:
        callbacks["users"] = UserCallbacks(config.callbacks, comm)
    return callbacks
