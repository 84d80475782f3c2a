"""Films an episode now and then, for wandb. The env is in a process of its own, so that a
renderer can neither disturb training nor crash it."""

import contextlib
import logging
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ....algos.evaluation import play_episodes
from ....algos.spaces import storage_dtype
from ....contracts import Envs, RunError, State, derive_seed
from ....envs.config import EnvConfig
from ....envs.group import GroupSpec
from ....envs.vector import VectorEnvs
from ...config.env_indices import video_index
from ...config.schema import RunConfig
from ...rendering.setup import headless_if_needed, rendering_env
from ...rendering.video import filming
from ..loggers.outbox import VideoOutbox
from .base import Callback, Run
from .evaluation import evaluation_env_seed, evaluation_seeds

log = logging.getLogger(__name__)


class Videos(Callback):
    """For rank 0 only."""

    def __init__(self, training_envs: Envs) -> None:
        self._training_envs = training_envs

    def on_iteration(self, run: Run) -> None:
        if not run.passed_multiple_of(run.config.wandb.video.every):
            return
        try:
            with headless_if_needed():
                self._film(run)
        except Exception as error:
            log.warning("No video was made at step %d, and the run goes on: %s", run.steps, error)

    def _film(self, run: Run) -> None:
        config, video = run.config, run.config.wandb.video
        is_training = video.episode == "training"
        env, index = (config.env, 0) if is_training else (config.evaluation_env, config.num_envs)
        path = VideoOutbox(run.run_dir).place_for(video.episode, run.steps)
        twin = _twin(
            config, env, index, config.env_seed if is_training else evaluation_env_seed(config)
        )
        with contextlib.closing(twin) as envs, filming(envs, path) as shoot:
            envs.adopt_wrappers(self._training_envs.wrapper_state(0))
            if is_training:
                _replay_and_play_on(envs, self._training_envs.state_dict()[index], run, shoot)
            else:
                seeds, deterministic = evaluation_seeds(config)[:1], config.eval.deterministic
                play_episodes(
                    envs, run.policy, seeds, deterministic, video.max_steps, lambda *_: shoot()
                )


def _twin(config: RunConfig, env: EnvConfig, index: int, seed: int) -> VectorEnvs:
    """An env that draws, and is made from the same seed as the one at `index`."""
    env = rendering_env(replace(env.at(video_index(config)), on_timeout="fail"), "rgb_array")
    spec = GroupSpec(env, range(index, index + 1), seed)
    return VectorEnvs(spec, workers=1)


def _replay_and_play_on(
    envs: VectorEnvs, state: State, run: Run, shoot: Callable[[], None]
) -> None:
    """The steps that training has taken in an episode, and then sampled ones to its end."""
    if state["episode"] is None:
        raise RunError("the training episode is too long to be replayed.")
    envs.begin_again(envs.indices.start, state)
    policy, taken = run.policy, state["episode"]["actions"]
    act, layout = (
        policy.actor_with(policy.initial_hidden_state(1)),
        storage_dtype(envs.spaces.observation),
    )
    rng = np.random.default_rng(derive_seed(run.config.seed, "video", run.steps))
    for step in range(run.config.wandb.video.max_steps):
        sampled = policy.to_env(
            act(envs.latest.observation.astype(layout), policy.draw_noise(rng, 1))
        )
        ended = envs.step(taken[step : step + 1] if step < len(taken) else sampled)
        shoot()
        if ended:
            return
