"""What the algorithms' configs share. Nothing here imports torch."""

import dataclasses
import math
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, Self

from ..common.imports import suggest
from ..contracts import (
    ConfigError,
    Count,
    Fraction,
    NonNegative,
    Positive,
    Section,
    Spaces,
    Target,
    keys_of,
)
from .networks.config import ActionsConfig, NetworkConfig
from .options import HardSeedsConfig, HeldNoiseConfig, MirrorConfig
from .sizes import Repeats

Schedule = Literal["constant", "linear"]

BUILT_IN_COMPONENTS = {
    "cost_limit": "drillbook.algos.components.cost_limit:CostLimit",
    "rnd": "drillbook.algos.components.rnd:RND",
}


def component_target(target: Target) -> dict[str, Any]:
    """The long form of an entry of `algo.components`, with the import path for a built-in name."""
    keys = keys_of(target)
    if not isinstance(name := keys.get("_target_"), str):
        cause = "an entry has no name. Add `_target_: rnd` or `_target_: module:Class`."
    elif name in BUILT_IN_COMPONENTS or {":", "."} & set(name):
        return keys | {"_target_": BUILT_IN_COMPONENTS.get(name, name)}
    else:
        hint = suggest(name, BUILT_IN_COMPONENTS)
        cause = f"no component is called {name}. {hint} Name your own as module:Class."
    raise ConfigError(cause, "algo.components")


def scheduled(value: float, schedule: Schedule, progress: float) -> float:
    return value * max(1 - progress, 0) if schedule == "linear" else value


def is_mostly_arithmetic(spaces: Spaces, samples: int, hidden: list[int]) -> bool:
    """Of a gradient step on so many samples."""
    from .spaces import has_images

    return has_images(spaces.observation) or samples * max(hidden, default=0) ** 2 >= 2**27


@dataclass(frozen=True, kw_only=True)
class AlgoConfig(Section):
    name: str
    """A registered algorithm, or the import path of a learner."""
    entry_point: str | None = None
    """The learner's import path, where `name` is not a built-in one."""
    components: list[Target] = field(default_factory=list)
    """Parts that join the learner: `rnd`, `cost_limit`, `module:Class`, or `_target_` and keys."""

    # The keys that shape what a checkpoint holds, which a resume therefore cannot change.
    structural: ClassVar[tuple[str, ...]] = ("name", "entry_point", "components")
    # The key that sets `steps_per_iteration`.
    iteration_key: ClassVar[str] = "algo.batch_size"

    def __post_init__(self) -> None:
        for target in self.components:
            component_target(target)

    def why_no_hook(self, hook: str) -> str | None:
        """Why the learner does not call a component's method of this name, or None if it does."""
        return f"{self.name} calls no components"

    @property
    def joinable_losses(self) -> tuple[str, ...]:
        """Of "actor" and "critic", those that a component's `loss` can be added to."""
        return ()

    def fixed_keys(self) -> tuple[str, ...]:
        """All that a resume cannot change: `structural`, and what could then have no effect."""
        return self.structural

    def starting(self, is_trained: bool) -> Self:
        """This config, with the defaults that depend on whether the run has `init_from`."""
        return self

    def initializers(self) -> dict[str, object]:
        """The keys that only shape the first weights, each with None unless it has been set."""
        return {}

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

    def key_that_chooses_starts(self) -> str | None:
        """The option, if any, that picks episodes' seeds or goals, which a batched env ignores."""
        return None

    def env_methods(self) -> dict[str, str]:
        """Those that the env must have, each with the option that calls for it."""
        return {}

    def reset_options(self) -> list[dict[str, Any]]:
        """Examples of what the algorithm gives the env's `reset`, for the env to check."""
        return []

    def key_that_plays_no_episodes(self) -> str | None:
        """The option, if any, by which a whole run has no training episode."""
        return None

    def attribute_with_units(self) -> str | None:
        """The learner's, if its critics learn in units that follow the returns."""
        return None

    def key_that_needs_a_policy(self) -> str | None:
        """The option, if any, that makes no sense without `init_from`."""
        return None

    def check(self, spaces: Spaces) -> None:
        """Raise `ConfigError` if the algorithm cannot drive such an env."""

    def buffer_bytes(self, spaces: Spaces) -> tuple[str, int]:
        """The key that sets the size of the largest buffer, and that size over all ranks."""
        return "algo", 0

    def buffer_bytes_within(self, spaces: Spaces, steps: int | None) -> tuple[str, int]:
        """The same for as much of that buffer as a budget of `steps` fills."""
        return self.buffer_bytes(spaces)

    def per_env_buffer_bytes(self, spaces: Spaces) -> tuple[str, int]:
        """The same for a buffer that each env has on top of that."""
        return "algo", 0


@dataclass(frozen=True, kw_only=True)
class OnPolicyConfig(AlgoConfig):
    gamma: Fraction = 0.99
    """The discount."""
    gae_lambda: Fraction = 0.95
    """GAE's λ: 0 trusts the value function, and 1 the rewards."""
    batch_size: Count = 2048
    """Env steps of one iteration, over all envs and ranks."""
    minibatch_size: Count | None = 64
    """Samples of one gradient step, over all ranks, or null for the whole batch."""
    epochs: Repeats = 10
    """Passes over each batch."""
    lr: Positive = 3e-4
    """Adam's learning rate."""
    adam_eps: Positive = 1e-5
    """Adam's ε."""
    schedule: Schedule = "constant"
    """`linear` takes the learning rate to 0 over the budget."""
    entropy_coef: NonNegative = 0.0
    """The weight of the entropy bonus."""
    entropy_schedule: Schedule = "constant"
    """`linear` takes `entropy_coef` to 0 over the budget."""
    early_entropy_coef: NonNegative = 0.0
    """More of it for discrete actions, so that none is given up before its use is found. This
    part falls as (1 − progress)⁴."""
    early_std: NonNegative = 0.0
    """A Gaussian's learned spread starts each iteration at no less than this × (1 − progress)."""
    normalize_observations: bool = True
    """Standardise observations. Images are centred pixel by pixel, or else divided by 255."""
    observation_clip: Positive = 5.0
    """The bound on standardised observations, images aside."""
    smallest_std: Positive | None = 0.1
    """A feature that varies less is divided by this. With null, its units play no part."""
    freeze_normalizer_after: Count | None = None
    """Steps after which the observation statistics stop changing."""
    normalize_advantages: bool = True
    """Standardise the advantages over the batch."""
    normalize_returns: bool = False
    """Divide rewards by the standard deviation of the discounted return."""
    normalize_values: bool = False
    """The value function learns returns that are standardised by their recent statistics."""
    held_noise: HeldNoiseConfig = field(default_factory=HeldNoiseConfig)
    """Exploration that pushes one way for many steps."""
    network: NetworkConfig = field(default_factory=NetworkConfig)
    """The policy and value networks."""
    critic_only: list[str] = field(default_factory=list)
    """Keys of a `Dict` observation that critics see and the actor does not, as in `arm/mass`."""

    sequence_length: Count = 32
    """For a recurrent policy, the steps in a row that gradients flow through."""
    actions: ActionsConfig = field(default_factory=ActionsConfig)
    """The distribution of continuous actions."""
    mirror: MirrorConfig = field(default_factory=MirrorConfig)
    """A symmetry of the env, by which each batch is doubled."""
    hard_seeds: HardSeedsConfig = field(default_factory=HardSeedsConfig)
    """Play failed episodes again."""

    structural = (
        *AlgoConfig.structural,
        *("network", "actions", "normalize_observations", "normalize_values", "critic_only"),
    )
    # Why the learner cannot train a recurrent network, or None if it can.
    refuses_memory: ClassVar[str | None] = "its loss would have to pass the hidden states on"

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "network", self.network.for_critics_of(self.critic_only))
        if self.critic_only and not self.learns_values:
            raise ConfigError("no value function is learned. Leave it out.", "algo.critic_only")
        if self.samples_per_step > self.batch_size:
            raise ConfigError(
                f"{self.minibatch_size} is more than algo.batch_size={self.batch_size}. "
                "Lower it, or raise the batch size.",
                "algo.minibatch_size",
            )
        if self.network.memory != "none":
            self._check_memory()
        if self.normalize_values and self.normalize_returns:
            raise ConfigError(
                "it sets the values' units, and so does algo.normalize_values. Set one to false.",
                "algo.normalize_returns",
            )

    def _check_memory(self) -> None:
        if self.refuses_memory:
            raise ConfigError(
                f"{self.name} takes none: {self.refuses_memory}. Use ppo, a2c or trpo.",
                "algo.network.memory",
            )
        if self.mirror.actions:
            raise ConfigError(
                "a hidden state has no mirror image. Use the History wrapper in place of "
                "algo.network.memory.",
                "algo.mirror",
            )
        if self.minibatch_size and self.minibatch_size < self.sequence_length:
            raise ConfigError(
                f"{self.minibatch_size} steps hold no sequence of algo.sequence_length="
                f"{self.sequence_length}. Raise it, or shorten the sequences.",
                "algo.minibatch_size",
            )

    def why_no_hook(self, hook: str) -> str | None:
        if hook == "augment" and self.network.memory != "none":
            return "a recurrent policy's hidden states belong to the steps as they were"
        return None

    @property
    def joinable_losses(self) -> tuple[str, ...]:
        return ("actor", "critic") if self.learns_values else ("actor",)

    @property
    def learns_values(self) -> bool:
        return True

    @property
    def samples_per_step(self) -> int:
        return self.minibatch_size or self.batch_size

    @property
    def copies(self) -> int:
        """How many samples each env step gives, before any of `components` adds more."""
        return 2 if self.mirror.actions else 1

    def minibatch_count(self, copies: int) -> int:
        """The minibatches of an epoch, over a batch with so many rows for each env step."""
        if self.minibatch_size is None:
            return 1
        return math.floor(copies * self.batch_size / self.minibatch_size + 0.5)

    def steps_in_sequence(self, num_envs: int) -> int:
        """Samples are drawn in runs of this many steps of one env."""
        if self.network.memory == "none":
            return 1
        return min(self.sequence_length, round(self.batch_size / num_envs))

    def fitted_to(self, num_envs: int) -> Self:
        if self.batch_size < num_envs:
            raise ConfigError(
                f"{self.batch_size} steps cannot be shared among num_envs={num_envs} envs. "
                "Raise it, or use fewer envs and ranks.",
                "algo.batch_size",
            )
        unit = num_envs * self.steps_in_sequence(num_envs)
        batch_size = round(self.batch_size / unit) * unit
        minibatch_size = self.minibatch_size and min(self.minibatch_size, batch_size)
        return dataclasses.replace(self, batch_size=batch_size, minibatch_size=minibatch_size)

    def steps_per_iteration(self) -> int:
        return self.batch_size

    def updates_per_step(self) -> float:
        return self.epochs * self.minibatch_count(self.copies) / self.batch_size

    def is_compute_bound(self, spaces: Spaces) -> bool:
        return is_mostly_arithmetic(spaces, self.samples_per_step, self.network.hidden)

    def key_that_chooses_starts(self) -> str | None:
        return "algo.hard_seeds" if self.hard_seeds.probability else None

    def check(self, spaces: Spaces) -> None:
        from .networks.requirements import check_critic_only
        from .requirements import check_spaces

        check_spaces(self.name, spaces, self.network, self.actions, self.mirror)
        check_critic_only(self.critic_only, spaces.observation, self.network)

    def starting(self, is_trained: bool) -> Self:
        if is_trained or self.network.log_std is not None:
            return self
        return dataclasses.replace(self, network=dataclasses.replace(self.network, log_std=0.0))

    def initializers(self) -> dict[str, object]:
        return self.network.initializers()

    def attribute_with_units(self) -> str | None:
        return "value_units" if self.normalize_values else None

    def buffer_bytes(self, spaces: Spaces) -> tuple[str, int]:
        from .spaces import storage_dtype

        observation = spaces.observation
        per_observation = math.prod(observation.shape or ()) * storage_dtype(observation).itemsize
        return "algo.batch_size", self.copies * self.batch_size * (per_observation + 64)
