"""Tries on one env what a run will ask of it: methods, reset options, rewards and success."""

import itertools
import time
from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np

from ...algos.data.config import SHARE_OF_ROUNDING, unlike_rewards
from ...algos.q_learning.config import OffPolicyConfig
from ...contracts import SUCCESS_KEYS, ConfigError
from ...envs.conformance import MismatchError, refusing_exit, run_error
from ...envs.factory import Env
from ...envs.wrappers.rewards import FallPenalty
from ..config.schema import RunConfig

_CHANGE_REWARDS = (gymnasium.RewardWrapper, gymnasium.wrappers.NormalizeReward, FallPenalty)
_PAID_STEPS = 100
_MOST_SECONDS = 2  # Whatever takes longer to show is left to the run, which checks it too.


def check_batched_offers(config: RunConfig, env: Any) -> None:
    has_lessons = bool(config.curriculum.lessons)
    if key := "curriculum.lessons" if has_lessons else config.algo.key_that_chooses_starts():
        raise ConfigError(
            "a batched env starts its episodes by itself. Use an env that is not batched.", key
        )
    for name, key in config.algo.env_methods().items():
        if not (hasattr(env, "call") and all(env.call("has_wrapper_attr", name))):
            raise ConfigError(
                f"it needs each env's method {name}, which this batched env does not "
                "offer through `call`. Use an env that is not batched.",
                key,
            )


def check_offers(config: RunConfig, env: Env) -> None:
    for name, key in config.algo.env_methods().items():
        if not env.has_wrapper_attr(name):
            raise ConfigError(
                f"it needs the env's method {name}, and {config.env.label} has none. "
                "Add it, or leave this out.",
                key,
            )
    for key, options in _reset_options(config) if env.has_wrapper_attr("check_options") else ():
        try:
            env.get_wrapper_attr("check_options")(options)
        except ConfigError as error:
            raise ConfigError(str(error), None if error.key else key) from None
        except Exception as error:
            raise ConfigError(f"the env's check_options raised {error!r}.", key) from error


@refusing_exit
def try_out(config: RunConfig, env: Env) -> None:
    """For a new run. An env that may be a real rig, or may hang, is neither reset nor stepped."""
    algo, curriculum = config.algo, config.curriculum
    relabels = isinstance(algo, OffPolicyConfig) and algo.her.enabled
    if relabels:
        _refuse_reward_wrappers(env)
    if config.init_from or config.env.step_timeout or not config.env.replay_on_resume:
        return
    for key, options in _reset_options(config):
        try:
            env.reset(seed=0, options=options)
        except ConfigError:
            raise
        except MismatchError as error:
            raise run_error(error, config.env.label, "reset") from None
        except Exception as error:
            raise ConfigError(f"given these options, reset raised {error!r}.", key) from error
    lesson = next(iter(curriculum.lessons), None)
    if isinstance(algo, OffPolicyConfig) and relabels:
        _compare_rewards(env, lesson, algo.her.info_keys)
    if curriculum.lessons and curriculum.score == "success_rate":
        _look_for_success(env, lesson)


def _reset_options(config: RunConfig) -> list[tuple[str, dict[str, Any]]]:
    """Each with the key that it comes from."""
    lessons, own = config.curriculum.lessons, config.algo.reset_options()
    key = config.algo.key_that_chooses_starts() or "algo"
    named = [(f"curriculum.lessons.{number}", each) for number, each in enumerate(lessons)]
    return [*named, *((key, each) for each in own)]


def _refuse_reward_wrappers(env: Env) -> None:
    while isinstance(env, gymnasium.Wrapper) and not hasattr(env, "compute_reward"):
        if isinstance(env, _CHANGE_REWARDS):
            raise ConfigError(
                f"{type(env).__name__} changes the env's rewards but not its compute_reward, so "
                "hindsight would learn two different ones. Use algo.reward_scale, or a wrapper "
                "that has a compute_reward too.",
                "env.wrappers",
            )
        env = env.env


def _compare_rewards(env: Env, options: dict[str, Any] | None, info_keys: list[str]) -> None:
    compute, rewards = env.get_wrapper_attr("compute_reward"), []
    for seen, reward, _, _, info in itertools.islice(_random_steps(env, options), _PAID_STEPS):
        try:
            goals = (np.array([seen[key]], "f") for key in ("achieved_goal", "desired_goal"))
            computed = compute(*goals, {key: np.array([info[key]], "f") for key in info_keys})
            rewards.append((float(reward), np.asarray(computed).item()))
        except Exception:
            return  # Hindsight says how it calls this.
    unlike = [each for each in rewards if not np.isclose(*each, rtol=1e-3, atol=1e-4)]
    if len(unlike) > SHARE_OF_ROUNDING * len(rewards):
        raise ConfigError(unlike_rewards(*unlike[0]), "algo.her.strategy")


def _look_for_success(env: Env, options: dict[str, Any] | None) -> None:
    for _, _, terminated, truncated, info in _random_steps(env, options):
        if any(key in info for key in SUCCESS_KEYS):
            return
        if terminated or truncated:
            raise ConfigError(
                "an episode's info has no is_success. Put it there, or judge lessons by their "
                "return.",
                "curriculum.score",
            )


def _random_steps(env: Env, options: dict[str, Any] | None) -> Iterator[tuple[Any, ...]]:
    """They end where the env raises. It may have rules for actions, and the run reports faults."""
    env.action_space.seed(0)
    deadline, is_over = time.monotonic() + _MOST_SECONDS, True
    for seed in itertools.takewhile(lambda _: time.monotonic() < deadline, itertools.count()):
        try:
            if is_over:
                env.reset(seed=seed, options=options)
            step = env.step(env.action_space.sample())
            is_over = step[2] or step[3]
        except (Exception, SystemExit):
            return
        yield step
