"""The policy of the on-policy learners, with its value function."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from ...contracts import Array, ConfigError, Space, Spaces, State
from ..policy import Actor, Policy
from ..spaces import is_under, mask_parts
from .config import ActionsConfig, NetworkConfig, PhasesConfig
from .context import ForwardContext, run
from .critic_only import actors_view, blanked
from .fields import Mask
from .heads import make_head
from .inputs import make_input, reads
from .phases import Phased
from .recurrence import Recurrent
from .torsos import ACTOR_GAIN, Torso, make_network, make_output, make_torso
from .user_modules import UserModule


class Settings(Protocol):
    """The part of an on-policy config that shapes the policy."""

    @property
    def network(self) -> NetworkConfig: ...
    @property
    def actions(self) -> ActionsConfig: ...
    @property
    def normalize_observations(self) -> bool: ...
    @property
    def observation_clip(self) -> float: ...
    @property
    def learns_values(self) -> bool: ...
    @property
    def critic_only(self) -> list[str]: ...


@dataclass(frozen=True)
class Branching:
    """Where a team's networks differ from a single agent's."""

    # What picks among several policies, and among several value functions.
    policies: PhasesConfig
    values: PhasesConfig
    # The value's own reading of the observations, if it sees more than the policy does.
    value_space: Space | None = None
    # How many outputs the actor has beside the head's.
    side_outputs: int = 0


class ActorCritic(Policy):
    """`input`, the `shared` torso if there is one, and then the actor `pi` and the critic `vf`.

    A recurrent policy's methods also take `hidden_states`, as `ForwardContext` describes them.
    """

    # A recurrent policy's batches are sequences of this many steps. The learner sets it.
    sequence_length = 1

    def __init__(
        self, config: Settings, spaces: Spaces, branching: Branching | None = None
    ) -> None:
        super().__init__(spaces)
        space, network = spaces.observation, config.network
        if network.critic and not config.learns_values:
            raise ConfigError("no value function is learned. Leave it out.", "algo.network.critic")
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
        self.shared, width = self._torso(space, plain) if network.shared else (nn.Sequential(), 0)

        def torsos(role: str, seen: Space, own: NetworkConfig, phases: PhasesConfig) -> list[Torso]:
            """Each phase has all that follows the shared layers. A user's network needs none."""
            is_empty = network.shared or role in network.user_modules
            return [
                (nn.Sequential(), width) if is_empty else self._torso(seen, own)
                for _ in range(len(phases.starts) + 1)
            ]

        self._critic_only, self._seen = config.critic_only, space
        actors_space, actors_network, withholding = actors_view(space, network, self._critic_only)
        actor = ("actor", actors_space, actors_network, branching.policies)
        critic = ("critic", value_space or space, plain, branching.values)
        pis, vfs = torsos(*actor), torsos(*critic) if config.learns_values else []
        pis = [(nn.Sequential(*withholding, *torso), size) for torso, size in pis]
        # For actor and critic: the index of the output layer, and how many features reach it.
        self._features = [
            (len(each[0][0]), each[0][1]) if len(each) == 1 else (0, width if each else 0)
            for each in (pis, vfs)
        ]
        self.pi = self._with_outputs(pis, *actor, self.head.size + branching.side_outputs)
        if branching.side_outputs:
            self.pi.append(_FirstColumns(self.head.size))
        if mask_parts(space):
            self.pi.append(Mask(space))
        self.vf = self._with_outputs(vfs, *critic, 1) if vfs else nn.Sequential()
        self.second_vf = nn.Sequential()
        if network.second_value:
            second = replace(plain, hidden=network.second_value, activation="tanh")
            self.second_vf = make_network(space, second, 1, gain=0.01)

    @property
    def feature_size(self) -> int:
        """The width of the "features" in `outputs`."""
        return _known_size(self._features[0][1], "actor")

    @property
    def value_feature_size(self) -> int:
        """The width of the "value_features" in `outputs`."""
        return _known_size(self._features[1][1], "critic")

    def forward(self, observations: Any, hidden_state: Tensor | None = None) -> Any:
        """A recurrent policy also takes its hidden state, zeros at first, and returns the next."""
        actions, hidden_state = self.modes(observations, hidden_state)
        actions = self.head.to_env(actions)
        return (actions, hidden_state) if self.hidden_state_size else actions

    def modes(self, observations: Any, hidden_state: Tensor | None) -> tuple[Tensor, Tensor | None]:
        """The head's deterministic actions, and the next hidden state."""
        observations = blanked(observations, self._seen, self._critic_only)
        if not self.hidden_state_size:
            context = ForwardContext(observations)
            return self.head.mode(run(self.acting_layers(), observations, context)), None
        assert hidden_state is not None
        logits, hidden_state = self._step(observations, hidden_state)
        return self.head.mode(logits), hidden_state

    def outputs(
        self, observations: Tensor, hidden_states: Tensor | None = None
    ) -> dict[str, Tensor]:
        """One forward pass: "distribution", "values" [n] and the actor's unmasked "logits".

        "features" and "value_features" are the inputs of the actor's and the critic's output
        layer. They are missing where `feature_size` and `value_feature_size` say why.
        """
        context = self.forward_context(observations, hidden_states)
        inputs = self.input(observations)
        shared = run(self.shared, inputs, context)
        layers, (at, size) = [*self.pi, self.head], self._features[0]
        features = run(layers[:at], shared, context)
        logits = run(layers[at : at + 1], features, context)
        found = {"logits": logits, "distribution": run(layers[at + 1 :], logits, context)}
        found |= self._critic(inputs, shared, context)
        return found | {"features": features} if size else found

    def distribution(self, observations: Tensor, hidden_states: Tensor | None = None) -> Tensor:
        context = self.forward_context(observations, hidden_states)
        return run([*self.acting_layers(), self.head], observations, context)

    def value(self, observations: Tensor, hidden_states: Tensor | None = None) -> Tensor:
        return self.value_with(self.forward_context(observations, hidden_states))

    def value_with(self, context: ForwardContext) -> Tensor:
        inputs = self.input(context.observations)
        return self._critic(inputs, run(self.shared, inputs, context), context)["values"]

    def distribution_and_value(
        self, observations: Tensor, hidden_states: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        outputs = self.outputs(observations, hidden_states)
        return outputs["distribution"], outputs["values"]

    def shared_features(self, observations: Tensor) -> Tensor:
        """The output of the shared torso, before any recurrent layer."""
        layers = [*self.input, *(each for each in self.shared if not isinstance(each, Recurrent))]
        return run(layers, observations, ForwardContext(observations))

    def forward_context(self, observations: Tensor, hidden_states: Tensor | None) -> ForwardContext:
        return ForwardContext(observations, hidden_states, self.sequence_length)

    def acting_layers(self) -> list[nn.Module]:
        """The layers from observations to the head's inputs."""
        return [*self.input, *self.shared, *self.pi]

    def value_parameters(self) -> list[nn.Parameter]:
        """The parameters that only the value function has."""
        return [*self.vf.parameters(), *self.second_vf.parameters()]

    def actor(self, batch_size: int) -> Actor:
        return self.actor_with(self.initial_hidden_state(batch_size))

    def actor_with(self, hidden_state: Array) -> Actor:
        sample, (count, size) = self.head.sampler(), hidden_state.shape
        if not self.hidden_state_size:
            layers = tuple(self.acting_layers())
            logits = self.on_arrays(lambda x: run(layers, x, ForwardContext(x)), count, layers)
            return lambda observations, noise: sample(logits(observations), noise)
        step = self.on_arrays(lambda *given: torch.cat(self._step(*given), 1), count, self)

        def act(observations: Array, noise: Array) -> Array:
            both = step(observations, hidden_state)
            hidden_state[:] = both[:, -size:]
            return sample(both[:, :-size], noise)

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
        # A recurrent critic's hidden state is part of the policy's, so it is run as well.
        layers = [*self.acting_layers(), *([self.vf] if self.hidden_state_size else [])]
        return not is_under(path, self._critic_only) and any(reads(each, path) for each in layers)

    def _matching_weights(self, other: Policy) -> State | None:
        """Each phase can also start from a policy that has no phases."""
        if not isinstance(self.pi[0], Phased) or repr(self) == repr(other):
            return super().weights_from(other)
        theirs, ours = other.state_dict(), self.state_dict()
        sources = {name: re.sub(r"^(pi|vf)\.0\.networks\.\d+", r"\1", name) for name in ours}
        shapes = {sources[name]: each.shape for name, each in ours.items()}
        if shapes != {name: each.shape for name, each in theirs.items()}:
            return None
        return {name: theirs[source] for name, source in sources.items()}

    def _torso(self, space: Space, network: NetworkConfig) -> Torso:
        torso, features = make_torso(space, network)
        if network.memory == "none":
            return torso, features
        layer = Recurrent(
            network.memory, features, network.memory_size, offset=self.hidden_state_size
        )
        self.hidden_state_size += layer.width
        return torso.append(layer), network.memory_size

    def _with_outputs(
        self,
        torsos: list[Torso],
        role: str,
        space: Space,
        config: NetworkConfig,
        phases: PhasesConfig,
        size: int,
    ) -> nn.Sequential:
        """The phases' torsos as one network, each with an output layer or the user's network."""
        for torso, width in torsos:
            if role in config.user_modules:
                torso.append(UserModule(role, config, space, self.action_space, size))
            else:
                torso.append(make_output(width, size, config, ACTOR_GAIN if role == "actor" else 1))
        if len(torsos) == 1:
            return torsos[0][0]
        return nn.Sequential(Phased(self.observation_space, phases, [each for each, _ in torsos]))

    def _critic(self, inputs: Any, shared: Tensor, context: ForwardContext) -> dict[str, Tensor]:
        observations = context.observations
        if not self.vf:
            return {"values": torch.zeros(len(observations), device=observations.device)}
        layers, (at, size) = list(self.vf), self._features[1]
        own = self.value_input(observations) if self.value_input else shared
        features = run(layers[:at], own, context)
        values = run(layers[at:], features, context)
        values = (values + self.second_vf(inputs) if self.second_vf else values).squeeze(-1)
        return {"values": values, "value_features": features} if size else {"values": values}

    def _step(self, observations: Any, hidden_state: Tensor) -> tuple[Tensor, Tensor]:
        """The head's inputs and the next hidden state, of which the critic may have a share."""
        context = ForwardContext(observations, nn.functional.pad(hidden_state, (1, 0), value=1))
        inputs = self.input(observations)
        shared = run(self.shared, inputs, context)
        logits = run(self.pi, shared, context)
        if not self.shared:
            self._critic(inputs, shared, context)
        return logits, torch.cat(context.next_hidden_states, 1)


class _FirstColumns(nn.Module):
    def __init__(self, count: int) -> None:
        super().__init__()
        self.count = count

    def forward(self, values: Tensor) -> Tensor:
        return values[:, : self.count]


def _known_size(size: int, role: str) -> int:
    if not size:
        raise ConfigError(
            f"a loss needs the {role}'s features, and there is no one torso that gives them. "
            f"Use one built-in {role}, or algo.network.shared=true.",
            "algo.network",
        )
    return size
