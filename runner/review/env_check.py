"""Builds a job's envs and takes a step in each, for `check --envs`."""

import contextlib

import numpy as np

from ...contracts import MASK, Array, ConfigError, EpisodeStart, Spaces, dtype_of, to_record
from ...envs.group import GroupSpec
from ...envs.vector import VectorEnvs
from ..config.references import resolve
from ..config.validation import validate
from ..config.yaml_files import Tree


def try_env(document: Tree, is_evaluation: bool) -> Spaces:
    """As training steps it, so what it returns is checked too. A real rig is only built."""
    sections = {key: resolve(document, key) for key in ("env", "eval")}
    config = validate({"algo": {"name": "ppo"}, "launcher": document["launcher"], **sections})
    env = config.evaluation_env if is_evaluation else config.env
    try:
        with contextlib.closing(VectorEnvs(GroupSpec(env, range(1), 0, ()))) as envs:
            if env.replay_on_resume:
                envs.reset({0: EpisodeStart(0)})
                envs.step(_an_action(envs.spaces, envs.latest.observation))
            return envs.spaces
    except ConfigError as error:
        if is_evaluation and error.key == "env.kwargs":
            raise ConfigError(str(error).removeprefix("env.kwargs: "), "eval.kwargs") from None
        raise
    except Exception as error:
        raise ConfigError(f"{env.label} failed: {type(error).__name__}: {error}", "env") from None


def _an_action(spaces: Spaces, observations: Array) -> Array:
    """A batch of one, which the env's mask allows."""
    space, layout = spaces.action, dtype_of(spaces.action)
    space.seed(0)
    if MASK not in (observations.dtype.names or ()) or layout.names:
        return np.array([to_record(space.sample(), layout)], layout)
    sizes = np.ravel(getattr(space, "nvec", getattr(space, "n", 0)))
    masks = np.split(observations[MASK][0].ravel(), np.cumsum(sizes)[:-1])
    firsts = np.reshape([each.argmax() for each in masks], space.shape or ())
    return np.array([firsts + getattr(space, "start", 0)], layout)
