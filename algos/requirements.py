"""Refuses an env that a config cannot drive, and says why."""

import math

from gymnasium.spaces import Box, Discrete, MultiBinary

from ..contracts import MASK, ConfigError, Space, Spaces, children_of
from .networks.config import ActionsConfig, NetworkConfig, PhasesConfig
from .networks.requirements import ARRAYS, check_observations
from .options import MirrorConfig
from .spaces import MOST_JOINT, as_choices, bounded_dimensions, mask_parts, parts_of


def check_spaces(
    name: str, spaces: Spaces, network: NetworkConfig, actions: ActionsConfig, mirror: MirrorConfig
) -> None:
    """For the on-policy learners."""
    parts = _action_parts(name, spaces.action)
    check_observations(name, spaces.observation, network)
    _check_distribution(actions, spaces.action)
    if mask_parts(spaces.observation):
        others = MultiBinary if actions.distribution == "gaussian" else (MultiBinary, Box)
        if any(isinstance(each, others) or as_choices(each) is None for each in parts):
            raise ConfigError(
                f"{MASK} needs Discrete or MultiDiscrete actions, not {spaces.action}. Declare "
                "them so, or rename the key, which makes it an input like any other.",
                "env",
            )
        _check_mask(spaces)
    if network.phases.starts:
        _check_phases(network.phases, spaces.observation)
    if mirror.actions:
        _check_mirror(mirror, spaces)


def check_bounded_box(name: str, action: Space, discrete_algo: str) -> None:
    """For the off-policy learners that have an actor."""
    parts = _action_parts(name, action)
    boxes = [each for each in parts if isinstance(each, Box)]
    if len(boxes) < len(parts):
        fix = f"Use algo={discrete_algo}." if _are_choices(parts) else "Use algo=ppo."
        raise ConfigError(f"{name} takes Box actions, and this env has {action}. {fix}", "algo")
    if not all(bounded_dimensions(each).all() for each in boxes):
        raise ConfigError(
            f"{name} needs bounds on every action, and this env has {action}. "
            "Give its action_space some, in the env or in one of env.wrappers, or use algo=ppo.",
            "algo",
        )


def check_choices(name: str, spaces: Spaces, continuous_algos: str) -> None:
    """For the learners that value each action."""
    parts = _action_parts(name, spaces.action)
    if not _are_choices(parts):
        suits = all(isinstance(each, Box) and bounded_dimensions(each).all() for each in parts)
        raise ConfigError(
            f"{name} takes choices, or whole numbers of at most {MOST_JOINT} values each, and this "
            f"env has {spaces.action}. Use {continuous_algos if suits else 'algo=ppo'}.",
            "algo",
        )
    if mask_parts(spaces.observation):
        _check_mask(spaces)


def _action_parts(name: str, space: Space) -> list[Space]:
    for path, part in parts_of(space).items():
        if not all(isinstance(key, str) for key in path):
            raise ConfigError(f"the action has keys that are no text, {path}. Quote them.", "env")
        if not isinstance(part, ARRAYS):
            raise ConfigError(
                f"{name} gives arrays of a fixed size, and the {'/'.join(('action', *path))} is "
                f"{part}. Add a gymnasium.ActionWrapper of your own that makes it from a Box or "
                "a MultiDiscrete.",
                "env.wrappers",
            )
    return [*parts_of(space).values()]


def _are_choices(parts: list[Space]) -> bool:
    return all(as_choices(each, MOST_JOINT) is not None for each in parts)


def _is_continuous(space: Space) -> bool:
    return isinstance(space, Box) and space.low.dtype.kind == "f"


def _check_distribution(config: ActionsConfig, space: Space) -> None:
    boxes = [each for each in parts_of(space).values() if isinstance(each, Box)]
    if config != ActionsConfig() and not boxes:
        raise ConfigError(
            f"it is for continuous actions, and this env has {space}. Leave it out.", "algo.actions"
        )
    needs_bounds = config.distribution != "gaussian" or config.mean_sigmoid
    if needs_bounds and not all(bounded_dimensions(each).all() for each in boxes):
        raise ConfigError(
            f"this needs bounded actions, and the env has {space}. Use a plain Gaussian.",
            "algo.actions",
        )


def _check_mask(spaces: Spaces) -> None:
    parts = (as_choices(each, MOST_JOINT) for each in parts_of(spaces.action).values())
    choices = sum(int(each.nvec.sum()) for each in parts if each is not None)
    size = sum(math.prod(each.shape or ()) for each in mask_parts(spaces.observation).values())
    if size != choices:
        raise ConfigError(
            f"{MASK} has {size} entries, and the actions have {choices} choices in all. "
            "Give it one entry for each.",
            "env",
        )


def _check_phases(config: PhasesConfig, space: Space) -> None:
    part = parts_of(space).get((config.key,) if config.key else ())
    if part is None:
        keys = ", ".join(children_of(space))
        fix = f"Choose from: {keys}." if keys else "Leave it out."
        raise ConfigError(
            f"the observation has no part {config.key}. {fix}", "algo.network.phases.key"
        )
    if not -(size := math.prod(part.shape or ())) <= config.feature < size:
        raise ConfigError(
            f"the observation has {size} features, counted from 0.", "algo.network.phases.feature"
        )


def _check_mirror(config: MirrorConfig, spaces: Spaces) -> None:
    observation, action = spaces.observation, spaces.action
    is_discrete = isinstance(action, Discrete)
    if not _is_continuous(observation) or not (is_discrete or _is_continuous(action)):
        raise ConfigError(
            "it needs a floating-point Box of observations, and Box or Discrete actions.",
            "algo.mirror",
        )
    if is_discrete and -1 in config.action_signs:
        raise ConfigError("a choice has no sign. Leave them out.", "algo.mirror.action_signs")
    actions = int(action.n) if isinstance(action, Discrete) else math.prod(action.shape or ())
    if len(config.actions) != actions:
        raise ConfigError(
            f"it has {len(config.actions)} places, and the env has {actions}.",
            "algo.mirror.actions",
        )
    described = config.history * len(config.observations) + (config.history - 1) * actions
    if described != (size := math.prod(observation.shape or ())):
        raise ConfigError(
            f"with algo.mirror.history={config.history} it describes {described} features, and the "
            f"env has {size} after its wrappers.",
            "algo.mirror.observations",
        )
