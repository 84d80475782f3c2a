"""Action distributions. A head turns a network's outputs into a distribution's parameters."""

from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple

from ....contracts import Space, children_of
from ...spaces import as_choices
from ..config import ActionsConfig
from .base import Head
from .composite import Composite
from .continuous import Beta, Extremes, Gaussian, Levels
from .discrete import Bernoulli, Categorical, MultiCategorical

__all__ = ["Categorical", "Gaussian", "Head", "make_head"]


def make_head(space: Space, log_std: float, config: ActionsConfig) -> Head:
    match space, config.distribution:
        case Discrete(), _:
            return Categorical(space)
        case MultiDiscrete(), _:
            return MultiCategorical(space)
        case MultiBinary(), _:
            return Bernoulli(space)
        case Dict() | Tuple(), _:
            parts = children_of(space).values()
            return Composite(space, [make_head(part, log_std, config) for part in parts])
        case Box(), "beta":
            return Beta(space, config.beta_floor)
        case Box(), "bernoulli":
            return Extremes(space)
        case Box(), "levels":
            return Levels(space, config.levels)
    if (choices := as_choices(space)) is not None:
        return MultiCategorical(choices)
    assert isinstance(space, Box)
    return Gaussian(space, log_std, config.spread, config.mean_sigmoid)
