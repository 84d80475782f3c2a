"""What the algorithms' configs share. Nothing here imports torch."""

import dataclasses
import math
from dataclasses import dataclass, field
from typing import ClassVar, Literal, Self

from ..contracts import (
    ConfigError,
    Count,
    Fraction,
    NonNegative,
    Positive,
    Section,
    Spaces,
)

Schedule = Literal["constant", "linear"]


def scheduled(value: float, schedule: Schedule, progress: float) -> float:
    return value * max(1 - progress, 0) if schedule == "linear" else value


@dataclass(frozen=True, kw_only=True)
class AlgoConfig(Section):
    name: str
    """A registered algorithm, or the import path of a learner."""
    entry_point: str | None = None
    """The learner's import path, where `name` is not a built-in one."""

    # The keys that shape what a checkpoint holds, which a resume therefore cannot change.
    structural: ClassVar[tuple[str, ...]] = ("name", "entry_point")

    def fitted_to(self, num_envs: int) -> Self:
        """This config, with sizes rounded to suit the number of envs."""
        return self

    def steps_per_iteration(self) -> int:
        """Env steps over all ranks, or 1 if that varies."""
        return 1

    def updates_per_step(self) -> float:
        """Gradient steps for each env step, which tells whether compiling pays."""
        return 0.0

    def is_compute_bound(self, spaces: Spaces) -> bool:
        """Whether the networks are so large that arithmetic, not dispatch, takes the time."""
        return False

    def check(self, spaces: Spaces) -> None:
        """Raise `ConfigError` if the algorithm cannot drive such an env."""

    def buffer_bytes(self, spaces: Spaces) -> tuple[str, int]:
        """The key that sets the size of the largest buffer, and that size over all ranks."""
        return "algo", 0


@dataclass(frozen=True, kw_only=True)
class NetworkConfig(Section):
    encoder: Literal["auto", "mlp", "cnn_tiny", "cnn_small", "cnn_large"] = "auto"
    """`auto` is `cnn_small` for images and `mlp` otherwise."""
    hidden: list[Count] = field(default_factory=lambda: [64, 64])
    """The MLP's widths."""
    activation: Literal["tanh", "relu"] = "tanh"
    """The MLP's activation. CNNs use ReLU."""
    shared: bool = False
    """Whether policy and value share one tower."""
    init: Literal["orthogonal", "unit_norm"] = "orthogonal"
    """`unit_norm` gives each unit a random weight vector of length 1."""
    log_std: float = 0.0
    """The first log σ of continuous actions, whose bounds count as ±1."""


@dataclass(frozen=True, kw_only=True)
class OnPolicyConfig(AlgoConfig):
    gamma: Fraction = 0.99
    """The discount."""
    gae_lambda: Fraction = 0.95
    """GAE's λ: 0 trusts the value function, and 1 the rewards."""
    batch_size: Count = 2048
    """Env steps of one iteration, over all envs and ranks."""
    minibatch_size: Count = 64
    """Samples of one gradient step, over all ranks."""
    epochs: Count = 10
    """Passes over each batch."""
    lr: Positive = 3e-4
    """Adam's learning rate."""
    adam_eps: Positive = 1e-5
    """Adam's ε."""
    schedule: Schedule = "constant"
    """`linear` takes the learning rate to 0 over the budget."""
    entropy_coef: NonNegative = 0.0
    """The weight of the entropy bonus."""
    normalize_observations: bool = True
    """Standardise observations. Images are centred pixel by pixel, or else divided by 255."""
    observation_clip: Positive = 5.0
    """The bound on standardised observations, images aside."""
    freeze_normalizer_after: Count | None = None
    """Steps after which the observation statistics stop changing."""
    normalize_returns: bool = False
    """Divide rewards by the standard deviation of the discounted return."""
    network: NetworkConfig = field(default_factory=NetworkConfig)
    """The policy and value networks."""

    structural = (*AlgoConfig.structural, "network", "normalize_observations")

    def __post_init__(self) -> None:
        if self.minibatch_size > self.batch_size:
            raise ConfigError(
                f"{self.minibatch_size} is more than algo.batch_size={self.batch_size}. "
                "Lower it, or raise the batch size.",
                "algo.minibatch_size",
            )

    @property
    def minibatches(self) -> int:
        return math.floor(self.batch_size / self.minibatch_size + 0.5)

    def fitted_to(self, num_envs: int) -> Self:
        if self.batch_size < num_envs:
            raise ConfigError(
                f"{self.batch_size} steps cannot be shared among num_envs={num_envs} envs. "
                "Raise it, or use fewer envs and ranks.",
                "algo.batch_size",
            )
        batch_size = round(self.batch_size / num_envs) * num_envs
        minibatch_size = min(self.minibatch_size, batch_size)
        return dataclasses.replace(self, batch_size=batch_size, minibatch_size=minibatch_size)

    def steps_per_iteration(self) -> int:
        return self.batch_size

    def updates_per_step(self) -> float:
        return self.epochs * self.minibatches / self.batch_size

    def is_compute_bound(self, spaces: Spaces) -> bool:
        from .spaces import image_shape

        widest = max(self.network.hidden, default=0)
        return bool(image_shape(spaces.observation)) or self.minibatch_size * widest**2 >= 2**27

    def check(self, spaces: Spaces) -> None:
        from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete

        from .spaces import SMALLEST_IMAGE, image_shape

        action = spaces.action
        if not (
            isinstance(action, Discrete) or (isinstance(action, Box) and action.dtype.kind == "f")
        ):
            raise ConfigError(
                f"{self.name} takes Discrete and floating-point Box action spaces, and this env "
                f"has {action}. Convert it with one of env.wrappers.",
                "algo",
            )
        if not isinstance(spaces.observation, Box | Discrete | MultiBinary | MultiDiscrete):
            raise ConfigError(
                f"{self.name} cannot take the observation space {spaces.observation}. "
                "Add env.wrappers=[gymnasium.wrappers.FlattenObservation].",
                "algo",
            )
        if self.network.encoder.startswith("cnn") and not image_shape(spaces.observation):
            raise ConfigError(
                f"a CNN needs uint8 images of at least {SMALLEST_IMAGE} pixels a side, and this "
                f"env observes {spaces.observation}. Use mlp.",
                "algo.network.encoder",
            )

    def buffer_bytes(self, spaces: Spaces) -> tuple[str, int]:
        from .spaces import storage_dtype

        observation = spaces.observation
        per_observation = math.prod(observation.shape or ()) * storage_dtype(observation).itemsize
        return "algo.batch_size", self.batch_size * (per_observation + 64)
