"""The policy of several agents."""

import copy
import math
from collections.abc import Mapping
from typing import Any, cast

import numpy as np
import torch
from gymnasium.spaces import Box
from torch import Tensor

from ...common.teams import blank_team, put_agent
from ...contracts import PRESENT, REWARD, STATE, TERMINATED, Array, Spaces, dtype_of
from ..data.rollout import Rollout
from ..networks.action_range import Range
from ..networks.actor_critic import ActorCritic, Branching
from ..networks.config import PhasesConfig
from ..policy import Actor, Policy
from ..spaces import parts_of, spaces_fit, storage_dtype
from .config import IPPOConfig
from .spaces import (
    NUMBER,
    SHOWN_STATE,
    agent_count,
    keys_of_state,
    member_spaces,
    own_parts,
    spaces_of_actor,
    with_state_shown,
)


class Team(ActorCritic):
    """It acts for whole teams. Its networks, and so its batches, have a row for each agent."""

    def __init__(self, config: IPPOConfig, spaces: Spaces) -> None:
        own, agents = config.agents, agent_count(spaces)
        member = member_spaces(spaces, with_state=own.central_critic)
        by_agent = PhasesConfig(starts=list(map(float, range(1, agents))), key=NUMBER)
        branching = Branching(
            policies=config.network.phases if own.shared_actor else by_agent,
            values=config.network.phases if own.shared_critic else by_agent,
            value_space=with_state_shown(member.observation) if own.central_critic else None,
            side_outputs=int(own.blocking_coef > 0),
        )
        super().__init__(config, member, branching)
        self.member_spaces, self._layout = member, storage_dtype(member.observation)
        state = parts_of(member.observation).get((STATE,))
        self._state_shape = () if state is None else state.shape or ()
        self._shares_actor, self._shows_state = own.shared_actor, state is not None
        self.agents = 1
        self._seat(spaces)

    def fitted_to(self, spaces: Spaces) -> Policy | None:
        """One shared actor plays for any number of agents that observe and act as its own did."""
        if (same := super().fitted_to(spaces)) or not (self._shares_actor and agent_count(spaces)):
            return same
        own = Spaces(self.observation_space, self.action_space)
        if not spaces_fit(spaces_of_actor(own), spaces_of_actor(spaces)):
            return None
        other = copy.copy(self)  # With the same networks.
        other._seat(spaces)
        other._shows_state = False  # It is the critic's, and has the size of the trained team's.
        other.reset()
        return other

    def _seat(self, spaces: Spaces) -> None:
        agents, actions = agent_count(spaces), cast(Any, spaces.action)
        self.hidden_state_size = self.hidden_state_size // self.agents * agents
        self.agents, self.observation_space, self.action_space = agents, spaces.observation, actions
        self._action_layout = dtype_of(actions)
        self._own_keys = list(own_parts(spaces.observation))
        are_alike = all(each == self.member_spaces.action for each in actions.values())
        self._to_own = {k: None if are_alike else _ToOwn(each) for k, each in actions.items()}

    def members(self, teams: Array) -> Array:
        """Records of teams as records of agents, along a further axis."""
        members = np.zeros((*teams.shape, self.agents), self._layout)
        for key in self._own_keys:
            members[key] = teams[key]
        members[NUMBER] = np.arange(self.agents)
        if self._shows_state:
            members[STATE] = np.expand_dims(self._state(teams), teams.ndim)
        return members

    def as_samples(self, rollout: Rollout) -> Rollout:
        """Each agent has a lane. Its episode ends when it leaves or the team's does."""
        seen, ended = rollout.observations, rollout.terminated | rollout.truncated
        after = rollout.next_observations()
        valid = (seen[:-1][PRESENT] > 0) & rollout.valid[..., None]
        terminated = valid & (after[TERMINATED] > 0)
        truncated = valid & ~terminated & (ended[..., None] | (after[PRESENT] == 0))
        times, envs, agents = np.nonzero(truncated | (terminated & ended[..., None]))
        finals = self.members(after[times, envs])[np.arange(len(times)), agents]
        places = zip(times.tolist(), (envs * self.agents + agents).tolist(), strict=True)
        shape = (*seen.shape, self.agents, self.hidden_state_size // self.agents)
        arrays = {
            "observations": self.members(seen),
            "actions": rollout.actions,
            "rewards": after[REWARD] * valid.astype(float),
            "terminated": terminated,
            "truncated": truncated,
            "valid": valid,
            "hidden_states": rollout.hidden_states.reshape(shape),
        }
        lanes = seen.shape[1] * self.agents
        return Rollout(
            final_observations=dict(zip(places, finals, strict=True)),
            endings=rollout.endings,
            infos={},
            **{k: each.reshape(len(each), lanes, *each.shape[3:]) for k, each in arrays.items()},
        )

    def actor_with(self, hidden_state: Array) -> Actor:
        rows = len(hidden_state) * self.agents
        own_states = hidden_state.reshape(rows, self.hidden_state_size // self.agents)
        act_for_members = super().actor_with(own_states)

        def act(teams: Array, noise: Array) -> Array:
            actions = act_for_members(
                self.members(teams).ravel(), noise.reshape(rows, *noise.shape[2:])
            )
            if self.hidden_state_size:
                own_states[teams[PRESENT].ravel() == 0] = 0
            return actions.reshape(len(teams), self.agents, *actions.shape[1:])

        return act

    def draw_noise(self, rng: np.random.Generator, steps: int) -> Array:
        noise = super().draw_noise(rng, steps * self.agents)
        return noise.reshape(steps, self.agents, *noise.shape[1:])

    def to_env(self, actions: Array) -> Array:
        records = np.zeros(len(actions), self._action_layout)
        for name, own in self._by_name(actions).items():
            records[name] = own
        return records

    def act(self, observation: Any, deterministic: bool = True) -> Any:
        """It also takes PettingZoo's observations by agent, and gives those agents' actions."""
        if PRESENT in observation:
            return super().act(observation, deterministic)
        team, names = blank_team(self.observation_space), list(self._to_own)
        for name, seen in observation.items():
            put_agent(team, names.index(str(name)), seen)
            team[PRESENT][names.index(str(name))] = 1
        actions = super().act(team, deterministic)
        return {name: actions[str(name)] for name in observation}

    def forward(
        self, observations: Mapping[str, Tensor], hidden_state: Tensor | None = None
    ) -> Any:
        members = {key: observations[key].flatten(0, 1) for key in self._own_keys}
        numbers = torch.ones_like(observations[PRESENT], dtype=torch.int64).cumsum(1) - 1
        members[NUMBER] = numbers.flatten()
        if STATE in (self._layout.names or ()):  # Only the critic's hidden state depends on it.
            shape = (members[NUMBER].shape[0], *self._state_shape)
            members[SHOWN_STATE] = torch.zeros(shape, device=numbers.device)
        if hidden_state is not None:
            hidden_state = hidden_state.unflatten(1, (self.agents, -1)).flatten(0, 1)
        actions, hidden_state = self.modes(members, hidden_state)
        by_name = self._by_name(actions.unflatten(0, (-1, self.agents)))
        if hidden_state is None:
            return by_name
        kept = hidden_state.unflatten(0, (-1, self.agents)) * observations[PRESENT][..., None]
        return by_name, kept.flatten(1)

    def reads(self, path: tuple[str, ...]) -> bool:
        return path == (PRESENT,) or super().reads(path)

    def _by_name(self, actions: Any) -> dict[str, Any]:
        converters = enumerate(self._to_own.items())
        return {name: (own or self.head.to_env)(actions[:, i]) for i, (name, own) in converters}

    def _state(self, teams: Array) -> Array:
        joint: Any = self.observation_space
        if STATE in joint.spaces:
            return teams[STATE]
        axes = teams[PRESENT].shape[:-1]
        parts = [teams[k].reshape(*axes, math.prod(joint[k].shape)) for k in keys_of_state(joint)]
        return np.concatenate(parts, -1)


class _ToOwn:
    """From the head's actions, which have room for any agent's, to one agent's own."""

    def __init__(self, space: Any) -> None:
        self._space, self._range = space, Range(space) if isinstance(space, Box) else None

    def __call__(self, actions: Any) -> Any:
        if self._range:
            return self._range(actions[:, : math.prod(self._space.shape)])
        return actions + int(self._space.start)

    def __repr__(self) -> str:
        return repr(self._space)
