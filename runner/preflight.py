"""The checks that need more than the config. They start nothing and write nothing."""

import contextlib
import importlib.util

import psutil

from ..algos.agents.spaces import agent_count
from ..algos.spaces import spaces_fit
from ..contracts import ConfigError, Spaces
from ..envs.config import EnvConfig
from ..envs.factory import make_batched, make_env, probe_spaces
from ..envs.imports import missing_extra
from .callbacks.users import read_entry
from .config.schema import RunConfig
from .launch.mpiexec import find_mpiexec
from .playback.rendering import check_can_draw, check_env_draws
from .registry import learner_class
from .stored import load_policy


class Preflight:
    def __init__(self, joined: bool, on_other_machines: bool = False) -> None:
        self._joined, self._on_other_machines = joined, on_other_machines
        self._probed: dict[str, Spaces] = {}

    def check(self, config: RunConfig, from_start: bool = True) -> Spaces:
        spaces = self._probe(config.env)
        if agent_count(spaces) and not hasattr(config.algo, "agents"):
            raise ConfigError("this env has several agents. Use ippo or mappo.", "algo")
        config.algo.check(spaces)
        (_check_batched_env_offers if config.env.batched else _check_env_offers)(config)
        if not self._on_other_machines:
            _check_memory(config, spaces)
        if config.eval.kwargs and (config.eval.enabled or config.wandb.wants_videos):
            self._check_evaluation_env(config, spaces)
        if config.wandb.wants_videos:
            check_can_draw("rgb_array", "wandb.video.every")
            check_env_draws(config.env, "rgb_array", "wandb.video.every")
        for target in config.callbacks:
            read_entry(target)
        if config.launcher.ranks > 1 and not self._joined:
            find_mpiexec(config.launcher)
        if config.log.tensorboard and not importlib.util.find_spec("tensorboard"):
            raise missing_extra("tensorboard", "log.tensorboard")
        if config.device == "cuda" and not self._on_other_machines:
            _check_gpu()
        if not config.init_from and (key := config.algo.key_that_needs_a_policy()) and from_start:
            raise ConfigError("it needs a trained policy. Name its run with init_from=DIR.", key)
        if config.init_from and from_start:
            _check_initial_policy(config, config.init_from, spaces)
        return spaces

    def _probe(self, env: EnvConfig) -> Spaces:
        if repr(env) not in self._probed:
            self._probed[repr(env)] = probe_spaces(env)
        return self._probed[repr(env)]

    def _check_evaluation_env(self, config: RunConfig, spaces: Spaces) -> None:
        try:
            other = self._probe(config.evaluation_env)
        except ConfigError as error:
            raise ConfigError(str(error).removeprefix("env.kwargs: "), "eval.kwargs") from None
        if not spaces_fit(other, spaces):
            raise ConfigError(f"they change the env's spaces, to {other}.", "eval.kwargs")


def _check_batched_env_offers(config: RunConfig) -> None:
    has_lessons = bool(config.curriculum.lessons)
    if key := "curriculum.lessons" if has_lessons else config.algo.key_that_chooses_starts():
        raise ConfigError(
            "a batched env starts its episodes by itself. Use an env that is not batched.", key
        )
    if not config.algo.env_methods():
        return
    with contextlib.closing(make_batched(config.env, num_envs=1, seed=0)) as batched:
        for name, key in config.algo.env_methods().items():
            if not (hasattr(batched, "call") and all(batched.call("has_wrapper_attr", name))):
                raise ConfigError(
                    f"it needs each env's method {name}, which this batched env does not "
                    "offer through `call`. Use an env that is not batched.",
                    key,
                )


def _check_env_offers(config: RunConfig) -> None:
    options = [*config.curriculum.lessons, *config.algo.reset_options()]
    if not (options or config.algo.env_methods()):
        return
    with contextlib.closing(make_env(config.env)) as env:
        for name, key in config.algo.env_methods().items():
            if not env.has_wrapper_attr(name):
                raise ConfigError(
                    f"it needs the env's method {name}, and {config.env.label} has none. "
                    "Add it, or leave this out.",
                    key,
                )
        for each in options if env.has_wrapper_attr("check_options") else ():
            env.get_wrapper_attr("check_options")(each)


def _check_memory(config: RunConfig, spaces: Spaces) -> None:
    key, needed = config.algo.buffer_bytes(spaces)
    if config.launcher.hostfile:
        needed //= config.launcher.ranks  # How many ranks share a host is not known here.
    if needed > (present := psutil.virtual_memory().total):
        raise ConfigError(
            f"the buffer would take {needed / 1e9:,.1f} GB, and this machine has "
            f"{present / 1e9:,.1f} GB of memory. Lower it.",
            key,
        )


def _check_gpu() -> None:
    import torch

    if not torch.cuda.is_available():
        raise ConfigError("torch finds no CUDA GPU here. Use auto or cpu.", "device")


def _check_initial_policy(config: RunConfig, source: str, spaces: Spaces) -> None:
    try:
        stored = load_policy(source)
    except ConfigError as error:
        raise ConfigError(str(error), "init_from") from None
    if not spaces_fit(Spaces(stored.observation_space, stored.action_space), spaces):
        raise ConfigError(f"{source} was trained on other spaces than this env's.", "init_from")
    learner = learner_class(config.algo.name, config.algo.entry_point)
    if learner.make_policy(config.algo, spaces).weights_from(stored) is None:
        raise ConfigError(
            f"{source} has other networks. Give algo.network and the normalisation the values in "
            "its config.yaml.",
            "init_from",
        )
