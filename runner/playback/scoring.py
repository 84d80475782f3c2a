"""Plays a stored policy."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...algos.backend.compiler import Compiler
from ...algos.evaluation import StepObserver, play_episodes
from ...algos.policy import Policy
from ...algos.spaces import parts_of
from ...contracts import Array, ConfigError, Space
from ...envs.factory import probe_spaces
from ...envs.group import GroupSpec
from ...envs.vector import VectorEnvs
from ..config.overrides import parse_overrides
from ..config.schema import RunConfig
from ..config.without_training import has_env
from ..config.yaml_files import Tree
from ..rendering.setup import (
    RenderMode,
    check_can_draw,
    check_env_draws,
    headless_if_needed,
    rendering_env,
)
from ..storage.run_folder import RunFolder
from ..stored_policy import open_policy, policy_code
from ..training.callbacks.evaluation import evaluation_env_seed, warn_of_capped
from ..user_code.named import Code, code_in, within
from ..user_code.trust import check_trust, code_of_run
from .drift import drift_since
from .outputs import check_output, keeping_earlier
from .scores import Scores
from .settings import for_playback, playback_config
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

    def check(self) -> None:
        if self.drawing:
            check_can_draw(*self.drawing)
        if self.video:
            check_output(self.video, ".mp4", "--video")
        if self.trace:
            check_output(self.trace, ".jsonl", "--trace")


@dataclass(frozen=True)
class Playback:
    """A stored policy in the env that it is to play."""

    config: RunConfig
    policy: Policy
    # One env, whose wrappers have their trained state.
    envs: VectorEnvs
    seeds: range
    # The step of the checkpoint.
    steps: int


def score_run(
    folder: RunFolder,
    overrides: Sequence[str],
    best: bool,
    checkpoint: int | None,
    outputs: Outputs,
    trust: bool,
) -> Scores:
    info, document = folder.read_info(), folder.read_config()
    outputs.check()
    with playing(folder, overrides, best, checkpoint, trust, outputs.drawing) as playback:
        config, scoring = playback.config, playback.config.eval
        with contextlib.ExitStack() as stack:
            episodes = play_episodes(
                *(playback.envs, playback.policy, playback.seeds),
                *(scoring.deterministic, scoring.max_steps),
                _open_outputs(outputs, playback.envs, stack),
            )
        drift = drift_since(info, playback.steps, config, for_playback(document), _keys(overrides))
    warn_of_capped(episodes, scoring.max_steps)
    label = config.env.label
    return Scores(label, playback.steps, scoring.deterministic, episodes, config.log.info, drift)


def settings_of(
    folder: RunFolder, overrides: Sequence[str], trust: bool
) -> tuple[RunConfig, range]:
    """The config to play with, and the episodes' seeds. It refuses what can be without an env."""
    info, document = folder.read_info(), folder.read_config()
    check_trust(folder, trust, _env_code(document, _keys(overrides)) | policy_code(folder))
    with code_of_run(folder, trust, needed=policy_code(folder)):
        config, seeds = playback_config(document, overrides, info["status"] == "running")
    if not has_env(config):
        raise ConfigError(
            "this run learned from data alone. Name an env to play on, as in env=pendulum.", "env"
        )
    return config, seeds


@contextlib.contextmanager
def playing(
    folder: RunFolder,
    overrides: Sequence[str],
    best: bool,
    checkpoint: int | None,
    trust: bool,
    drawing: tuple[RenderMode, str] | None = None,
) -> Iterator[Playback]:
    config, seeds = settings_of(folder, overrides, trust)
    stored = open_policy(folder, best, checkpoint, trust)
    # As in the run's own evaluations, whose scores would otherwise differ by rounding.
    stored.policy.compiler = Compiler(bool(folder.read_info().get("compiled")))
    needed = _env_code(folder.read_config(), _keys(overrides)) | policy_code(folder)
    with code_of_run(folder, trust, overrides, needed), contextlib.ExitStack() as stack:
        policy = _fitted(stored.policy, config)
        env = config.env
        if drawing:
            check_env_draws(env, *drawing)
            env = rendering_env(env, drawing[0])
            if drawing[0] == "rgb_array":
                stack.enter_context(headless_if_needed())
        # The index and the seed of the run's own evaluation env, so that the scores are the same.
        indices = range(config.num_envs, config.num_envs + 1)
        spec = GroupSpec(env, indices, evaluation_env_seed(config), tuple(config.log.info))
        envs = stack.enter_context(contextlib.closing(VectorEnvs(spec)))
        envs.adopt_wrappers(stored.wrappers)
        yield Playback(config, policy, envs, seeds, stored.steps)


def _keys(overrides: Sequence[str]) -> set[str]:
    return {each.key_or_group for each in parse_overrides(overrides)}


def _env_code(document: Tree, typed: set[str]) -> Code:
    """What the stored env still names after the user's overrides."""
    code = within(code_in(document), "env", "eval")
    if "env" in typed:
        return set()
    names = {"env.id", "env.entry_point"}
    return code - within(code, *typed, *(names if typed & names else ()))


def _fitted(policy: Policy, config: RunConfig) -> Policy:
    offered = probe_spaces(config.env)
    if (fitted := policy.fitted_to(offered)) is None:
        raise ConfigError(
            f"{config.env.label} has observations of shape {_shapes(offered.observation)} and the "
            f"actions {offered.action}, but the policy was trained on "
            f"{_shapes(policy.observation_space)} and {policy.action_space}. "
            "Choose an env that fits.",
            "env",
        )
    return fitted


def _shapes(space: Space) -> str:
    return ", ".join(
        f"{'/'.join(path)} {part.shape}".strip() for path, part in parts_of(space).items()
    )


def _open_outputs(outputs: Outputs, envs: VectorEnvs, stack: contextlib.ExitStack) -> StepObserver:
    add_frame = add_step = None
    if outputs.video:
        from ..rendering.video import filming  # It needs the video extra.

        add_frame = stack.enter_context(
            filming(envs, stack.enter_context(keeping_earlier(outputs.video)))
        )
    if outputs.trace:
        add_step = stack.enter_context(tracing(stack.enter_context(keeping_earlier(outputs.trace))))

    def observe(seed: int, observation: Array, action: Array, reward: float) -> None:
        if add_frame:
            add_frame()
        if add_step:
            add_step(seed, observation, action, reward)

    return observe
