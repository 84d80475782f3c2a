"""The policy of the on-policy learners, with its value function."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ...contracts import MASK, Array, Space, Spaces, State
from ..backend.acting import array_function, on_arrays
from ..config import OnPolicyConfig
from ..data.rollout import Rollout
from ..policy import Actor, Policy
from ..spaces import parts_of
from .config import NetworkConfig, PhasesConfig
from .context import ForHead, ForwardContext, run
from .fields import Field, Mask
from .heads import make_head
from .inputs import make_input
from .phases import Phased
from .recurrence import Recurrent
from .torsos import make_output, make_torso

_Tower = tuple[nn.Sequential, int]  # With the number of features that it gives.


@dataclass(frozen=True)
class Branching:
    """Where a team's networks differ from a single agent's."""

    # What picks among several policies, and among several value functions.
    policies: PhasesConfig
    values: PhasesConfig
    # The value's own reading of the observations, if it sees more than the policy does.
    value_space: Space | None = None
    # How many outputs the policy has beside the head's, or None if no loss asks for its outputs.
    side_outputs: int | None = None


class ActorCritic(Policy):
    """Where a method takes `memory`, that is the batch's column of this name, if it has one."""

    # With memory, a batch is a series of runs of this many steps. The learner sets it.
    sequence_length = 1

    def __init__(
        self, config: OnPolicyConfig, spaces: Spaces, branching: Branching | None = None
    ) -> None:
        super().__init__(spaces)
        space, network = spaces.observation, config.network
        plain = replace(network, noisy=False)
        branching = branching or Branching(network.phases, network.phases)
        clip = config.observation_clip if config.normalize_observations else None
        self.input = make_input(space, network, clip)
        value_space = branching.value_space
        self.value_input = make_input(value_space, network, clip) if value_space else None
        self.head = make_head(spaces.action, network.log_std or 0.0, config.actions)
        self._is_log_std_given = network.log_std is not None
        # Bound once, since looking up a module's part takes as long as the conversion.
        self._to_env: Callable[[Array], Array] = self.head.to_env
        self.shared, width = self._tower(space, plain) if network.shared else (nn.Sequential(), 0)

        def towers(seen: Space, own: NetworkConfig, phases: PhasesConfig) -> list[_Tower]:
            """Each phase has all that follows the shared layers."""
            return [
                (nn.Sequential(), width) if network.shared else self._tower(seen, own)
                for _ in range(len(phases.starts) + 1)
            ]

        pis = towers(space, network, branching.policies)
        vfs = towers(value_space or space, plain, branching.values) if config.learns_values else []
        size = self.head.size + (branching.side_outputs or 0)
        self.pi = self._topped(pis, network, branching.policies, size, gain=0.01)
        if branching.side_outputs is not None:
            self.pi.append(ForHead(self.head.size))
        if (MASK,) in parts_of(space):
            self.pi.append(Mask(space))
        self.vf = self._topped(vfs, plain, branching.values, 1, 1.0) if vfs else nn.Sequential()
        self.second_vf = nn.Sequential()
        if network.second_value:
            second = replace(plain, hidden=network.second_value, activation="tanh")
            self.second_vf, features = make_torso(spaces.observation, second)
            self.second_vf.append(make_output(features, 1, second, gain=0.01))

    def forward(self, observations: Any, memory: Tensor | None = None) -> Any:
        """A recurrent policy also takes its memory, zeros at first, and also returns the next."""
        actions, memory = self.modes(observations, memory)
        return (
            (self.head.to_env(actions), memory) if self.memory_size else self.head.to_env(actions)
        )

    def modes(self, observations: Any, memory: Tensor | None) -> tuple[Tensor, Tensor | None]:
        """The head's deterministic actions, and the next memory."""
        if not self.memory_size:
            return self.head.mode(
                run(self.acting_layers(), observations, ForwardContext(observations))
            ), None
        assert memory is not None
        outputs, memory = self._step(observations, memory)
        return self.head.mode(outputs), memory

    def distribution(self, observations: Tensor, memory: Tensor | None = None) -> Tensor:
        context = self.forward_context(observations, memory)
        return run([*self.acting_layers(), self.head], observations, context)

    def value(self, observations: Tensor, memory: Tensor | None = None) -> Tensor:
        return self.value_with(self.forward_context(observations, memory))

    def value_with(self, context: ForwardContext) -> Tensor:
        inputs = self.input(context.observations)
        return self._value(inputs, run(self.shared, inputs, context), context)

    def distribution_and_value(
        self, observations: Tensor, memory: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        return self.both_with(self.forward_context(observations, memory))

    def both_with(self, context: ForwardContext) -> tuple[Tensor, Tensor]:
        inputs = self.input(context.observations)
        features = run(self.shared, inputs, context)
        return run([*self.pi, self.head], features, context), self._value(inputs, features, context)

    def forward_context(self, observations: Tensor, memory: Tensor | None) -> ForwardContext:
        return ForwardContext(observations, memory, self.sequence_length)

    def acting_layers(self) -> list[nn.Module]:
        """The layers from observations to the head's inputs."""
        return [*self.input, *self.shared, *self.pi]

    def value_parameters(self) -> list[nn.Parameter]:
        """Those that the policy does not depend on."""
        return [*self.vf.parameters(), *self.second_vf.parameters()]

    def as_samples(self, rollout: Rollout) -> Rollout:
        """What it did, with a column for each series of samples for its networks."""
        return rollout

    def actor(self, batch_size: int) -> Actor:
        return self.actor_with(self.blank_memory(batch_size))

    def actor_with(self, memory: Array) -> Actor:
        sample = self.head.sampler()
        if not self.memory_size:
            outputs = array_function(self, self.acting_layers(), len(memory))
            return lambda observations, noise: sample(outputs(observations), noise)
        step = on_arrays(self, lambda *given: torch.cat(self._step(*given), 1), len(memory), self)

        def act(observations: Array, noise: Array) -> Array:
            both = step(observations, memory)
            memory[:] = both[:, -memory.shape[1] :]
            return sample(both[:, : -memory.shape[1]], noise)

        return act

    def draw_noise(self, rng: np.random.Generator, steps: int) -> Array:
        return self.head.draw_noise(rng, steps)

    def to_env(self, actions: Array) -> Array:
        return self._to_env(actions)

    def weights_from(self, other: Policy) -> State | None:
        weights = self._matching_weights(other)
        if weights and self._is_log_std_given:
            head = self.head.state_dict(prefix="head.")
            weights |= {name: each for name, each in head.items() if name.endswith("log_std")}
        return weights

    def reads(self, path: tuple[str, ...]) -> bool:
        # A recurrent value's memory is part of the policy's, so its tower is run as well.
        layers = [*self.acting_layers(), *([self.vf] if self.memory_size else [])]
        fields = (each for layer in layers for each in layer.modules() if isinstance(each, Field))
        return not path or any(each.path == path for each in fields)

    def _matching_weights(self, other: Policy) -> State | None:
        """Each phase can also start from a policy that has no phases."""
        if not isinstance(self.pi[0], Phased) or repr(self) == repr(other):
            return super().weights_from(other)
        theirs, ours = other.state_dict(), self.state_dict()
        sources = {name: re.sub(r"^(pi|vf)\.0\.towers\.\d+", r"\1", name) for name in ours}
        shapes = {sources[name]: each.shape for name, each in ours.items()}
        if shapes != {name: each.shape for name, each in theirs.items()}:
            return None
        return {name: theirs[source] for name, source in sources.items()}

    def _tower(self, space: Space, network: NetworkConfig) -> _Tower:
        tower, features = make_torso(space, network)
        if network.memory == "none":
            return tower, features
        memory = Recurrent(network.memory, features, network.memory_size, offset=self.memory_size)
        self.memory_size += memory.width
        return tower.append(memory), network.memory_size

    def _topped(
        self,
        towers: list[_Tower],
        config: NetworkConfig,
        phases: PhasesConfig,
        size: int,
        gain: float,
    ) -> nn.Sequential:
        """The phases' towers as one, each with an output layer."""
        topped = [each.append(make_output(width, size, config, gain)) for each, width in towers]
        if len(topped) == 1:
            return topped[0]
        return nn.Sequential(Phased(self.observation_space, phases, topped))

    def _value(self, inputs: Any, features: Tensor, context: ForwardContext) -> Tensor:
        if not self.vf:
            return torch.zeros(len(context.observations), device=context.observations.device)
        own = self.value_input(context.observations) if self.value_input else features
        value = run(self.vf, own, context)
        return (value + self.second_vf(inputs) if self.second_vf else value).squeeze(-1)

    def _step(self, observations: Any, memory: Tensor) -> tuple[Tensor, Tensor]:
        """The head's inputs and the next memory, of which the value's tower may have a share."""
        context = ForwardContext(observations, nn.functional.pad(memory, (1, 0), value=1))
        inputs = self.input(observations)
        features = run(self.shared, inputs, context)
        outputs = run(self.pi, features, context)
        if not self.shared:
            self._value(inputs, features, context)
        return outputs, torch.cat(context.remembered, 1)
