"""Plays a stored policy."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ...algos.evaluation import StepObserver, play_episodes
from ...algos.policy import Policy
from ...algos.spaces import parts_of, spaces_fit
from ...contracts import Array, ConfigError, Space, Spaces
from ...envs.factory import probe_spaces
from ...envs.group import GroupSpec
from ...envs.vector import VectorEnvs
from ..callbacks.evaluation import warn_of_capped
from ..config.schema import RunConfig
from ..run_folder import RunFolder
from ..stored import stored_policy
from ..users_modules import find_users_modules
from .outputs import check_output
from .rendering import (
    RenderMode,
    check_can_draw,
    check_env_draws,
    headless_if_needed,
    rendering_env,
)
from .scores import Scores
from .settings import playback_config
from .trace import tracing


@dataclass(frozen=True)
class Outputs:
    """What is wanted beside the scores."""

    video: Path | None
    render: bool
    trace: Path | None

    @property
    def drawing(self) -> tuple[RenderMode, str] | None:
        """How the env is to draw itself, and the flag that asks for it."""
        if self.video:
            return "rgb_array", "--video"
        return ("human", "--render") if self.render else None

    def check(self, folder: RunFolder) -> None:
        if self.drawing:
            check_can_draw(*self.drawing)
        if self.video:
            check_output(self.video, ".mp4", "--video")
        if self.trace:
            check_output(self.trace, ".jsonl", "--trace")
            if self.trace.resolve() == folder.metrics_file.resolve():
                raise ConfigError("that is the run's own file. Choose another.", "--trace")


def score_run(
    folder: RunFolder,
    overrides: Sequence[str],
    best: bool,
    checkpoint: int | None,
    outputs: Outputs,
) -> Scores:
    find_users_modules()
    outputs.check(folder)
    config, seeds = playback_config(folder.read_config(), overrides)
    policy, steps = stored_policy(folder, best, checkpoint)
    _check_spaces(config, policy)
    env = config.env
    if outputs.drawing:
        check_env_draws(env, *outputs.drawing)
        env = rendering_env(env, outputs.drawing[0])

    # The index and the seed of the run's own evaluation env, so that the scores are the same.
    indices = range(config.num_envs, config.num_envs + 1)
    spec = GroupSpec(env, indices, config.env_seed, tuple(config.log.info))
    with contextlib.ExitStack() as stack:
        if outputs.video:
            stack.enter_context(headless_if_needed())
        envs = stack.enter_context(contextlib.closing(VectorEnvs(spec)))
        observer = _open_outputs(outputs, envs, stack)
        episodes = play_episodes(
            envs, policy, seeds, config.eval.deterministic, config.eval.max_steps, observer
        )
    warn_of_capped(episodes, config.eval.max_steps)
    return Scores(config.env.label, steps, config.eval.deterministic, episodes, config.log.info)


def _check_spaces(config: RunConfig, policy: Policy) -> None:
    offered = probe_spaces(config.env)
    if not spaces_fit(offered, Spaces(policy.observation_space, policy.action_space)):
        raise ConfigError(
            f"{config.env.label} has observations of shape {_shapes(offered.observation)} and the "
            f"actions {offered.action}, but the policy was trained on "
            f"{_shapes(policy.observation_space)} and {policy.action_space}. "
            "Choose an env that fits.",
            "env",
        )


def _shapes(space: Space) -> str:
    return ", ".join(
        f"{'/'.join(path)} {part.shape}".strip() for path, part in parts_of(space).items()
    )


def _open_outputs(outputs: Outputs, envs: VectorEnvs, stack: contextlib.ExitStack) -> StepObserver:
    add_frame = None
    if outputs.video:
        from .video import filming  # It needs the video extra.

        add_frame = stack.enter_context(filming(envs, outputs.video))
    add_step = stack.enter_context(tracing(outputs.trace)) if outputs.trace else None

    def observe(seed: int, observation: Array, action: Array, reward: float) -> None:
        if add_frame:
            add_frame()
        if add_step:
            add_step(seed, observation, action, reward)

    return observe
