"""Which general settings a run gets: they follow the env's spaces, and give way to its own keys."""

import math

from pydantic import TypeAdapter, ValidationError

from ...contracts import ConfigError, Spaces
from ...envs.config import EnvConfig
from .declared import as_declared
from .folders import GENERAL_TARGETS
from .references import value_of
from .trees import Keys, flat
from .yaml_files import Tree

GENERAL, LARGE, IMAGES = GENERAL_TARGETS
_LARGE = 12  # Numbers in an observation and an action together.
_SMALL_BATCH = 256

# What would contradict a key that the run sets, or change its meaning.
_ENVS, _REWARD_UNITS = ("num_envs",), ("algo.normalize_values", "algo.normalize_rewards")
_GIVING_WAY = {
    "algo.desired_kl": ("algo.schedule", "algo.max_kl"),
    "algo.max_kl": ("algo.kl_limit",),
    "algo.stop_kl": ("algo.max_kl",),
    "algo.normalize_returns": _REWARD_UNITS,
    "algo.reward_bounds": _REWARD_UNITS,
    "algo.reward_scale": _REWARD_UNITS,
    "algo.network.actor": ("algo.network.shared",),
    "algo.network.critic": ("algo.network.shared",),
    "algo.noise.ou": ("algo.held_noise",),  # It sums its draws, so held ones would drive it far.
    "algo.critic_only": ("algo.network.shared",),
    "eval.on_training_env": _ENVS,  # There is only one of it.
}
_GIVING_WAY_TO_FALSE = {"algo.learn_temperature": _REWARD_UNITS, "env.replay_on_resume": _ENVS}


def keys_that_give_way(tree: Tree, is_on_policy: bool) -> set[Keys]:
    """`tree` has the run's values from all but the general settings."""
    values = flat(tree)
    keys = [each for key, each in _GIVING_WAY.items() if values.get(key)]
    keys += [each for key, each in _GIVING_WAY_TO_FALSE.items() if values.get(key) is False]
    numbers = {key: each for key, each in values.items() if isinstance(each, int | float)}
    if is_on_policy and numbers.get("algo.batch_size", math.inf) < _SMALL_BATCH:
        keys.append(("algo.minibatch_size", *_ENVS))
    if numbers.get("algo.target_every", 1) > 1:  # The general `tau` is for a move at each update.
        keys.append(("algo.tau",))
    if values.get("algo.network.log_std") is not None:
        keys.append(("algo.early_std",))
    return {tuple(key.split(".")) for each in keys for key in each}


def kind_of_env(tree: Tree, seen: dict[str, Spaces]) -> str | None:
    """The name of the general settings for its spaces, if it needs any beside the usual ones.

    `seen` keeps the spaces, so that a sweep makes each env once.
    """
    # These import NumPy, which commands that make no env are spared.
    from ...algos.spaces import has_images, parts_of
    from ...envs.factory import probe_spaces

    try:
        section = as_declared(value_of(tree, "env"), EnvConfig)
        env = TypeAdapter(EnvConfig).validate_python(section)
        spaces = seen[repr(env)] = seen.get(repr(env)) or probe_spaces(env)
    except (ConfigError, ValidationError):  # The checks that follow say what is wrong.
        return None
    if has_images(spaces.observation):
        return IMAGES
    parts = [*parts_of(spaces.observation).values(), *parts_of(spaces.action).values()]
    is_large = sum(math.prod(each.shape or ()) for each in parts) >= _LARGE
    return LARGE if is_large else None
