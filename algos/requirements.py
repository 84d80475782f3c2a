"""Refuses an env that a config cannot drive, and says why."""

import math

from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete

from ..contracts import MASK, ConfigError, Space, Spaces
from .networks.config import ActionsConfig, NetworkConfig, PhasesConfig
from .networks.requirements import check_observations
from .options import MirrorConfig
from .spaces import bounded_dimensions, parts_of

_CHOICES = (Discrete, MultiDiscrete, MultiBinary)


def check_spaces(
    name: str, spaces: Spaces, network: NetworkConfig, actions: ActionsConfig, mirror: MirrorConfig
) -> None:
    for action in parts_of(spaces.action).values():
        if not (isinstance(action, (Box, *_CHOICES))):
            raise ConfigError(
                f"{name} takes Discrete, MultiDiscrete, MultiBinary and Box "
                f"action spaces, or a Dict of them, and this env has {action}. Convert it with "
                "one of env.wrappers.",
                "algo",
            )
    check_observations(name, spaces.observation, network)
    _check_distribution(actions, spaces.action)
    if mask := parts_of(spaces.observation).get((MASK,)):
        _check_mask(mask, spaces.action)
    if network.phases.starts:
        _check_phases(network.phases, spaces.observation)
    if mirror.actions:
        _check_mirror(mirror, spaces)


def check_bounded_box(name: str, action: Space, discrete_algo: str) -> None:
    """For the off-policy learners that have an actor."""
    if not isinstance(action, Box):
        fix = f"Use algo={discrete_algo}." if isinstance(action, Discrete) else "Use algo=ppo."
        raise ConfigError(f"{name} takes Box actions, and this env has {action}. {fix}", "algo")
    if not bounded_dimensions(action).all():
        raise ConfigError(
            f"{name} needs bounds on every action, and this env has {action}. "
            "Give its action_space some, in the env or in one of env.wrappers.",
            "algo",
        )


def check_choices(name: str, spaces: Spaces, continuous_algos: str) -> None:
    """For the learners that value each action."""
    if not isinstance(action := spaces.action, Discrete):
        fix = f"Use {continuous_algos}." if isinstance(action, Box) else "Use algo=ppo."
        raise ConfigError(
            f"{name} takes Discrete actions, and this env has {action}. {fix}", "algo"
        )
    if (MASK,) in parts_of(spaces.observation):
        raise ConfigError(
            f"dqn would ignore this env's {MASK}. Use ppo, or remove it with DropKeys.", "algo"
        )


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


def _check_mask(mask: Space, action: Space) -> None:
    if not isinstance(action, Discrete | MultiDiscrete):
        raise ConfigError(f"{MASK} needs Discrete or MultiDiscrete actions, not {action}.", "env")
    choices = int(action.n if isinstance(action, Discrete) else action.nvec.sum())
    if mask.shape != (choices,):
        raise ConfigError(
            f"{MASK} has the shape {mask.shape}, and the actions have {choices} choices in all. "
            "Give it one entry for each.",
            "env",
        )


def _check_phases(config: PhasesConfig, space: Space) -> None:
    part = parts_of(space).get((config.key,) if config.key else ())
    if part is None:
        fix = f"Choose from: {', '.join(space)}." if isinstance(space, Dict) else "Leave it out."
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
