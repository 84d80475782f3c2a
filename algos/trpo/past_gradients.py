"""Mixes earlier policy gradients into the present one, each by how near its policy was."""

import copy
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor

from ...contracts import State
from ..algorithm import Context
from ..parts.actor_critic import ActorCritic
from ..updates.transfer import sum_over_ranks
from .config import ReuseConfig


@dataclass(frozen=True)
class _Entry:
    gradient: Tensor
    # The policy at which the gradient was taken, with its normaliser.
    weights: State
    # Some of what it saw on this rank, by time and env.
    observations: Tensor


class PastGradients:
    def __init__(self, config: ReuseConfig, policy: ActorCritic, context: Context) -> None:
        self._sharpness, self._context = config.sharpness, context
        self._policy, self._earlier = policy, copy.deepcopy(policy)
        self._entries: deque[_Entry] = deque(maxlen=config.gradients)

    @torch.no_grad()
    def mix(self, gradient: Tensor, observations: Tensor) -> tuple[Tensor, float]:
        """The mixture, and the share of the earlier gradients in it."""
        present = self._policy.distribution(observations.flatten(0, 1))
        distances = [self._distance(each, observations, present) for each in self._entries]
        weights = (-self._sharpness * gradient.new_tensor([*distances, 0])).softmax(0)
        mixture = weights @ torch.stack([*(each.gradient for each in self._entries), gradient])
        state = copy.deepcopy(dict(self._policy.state_dict()))
        self._entries.append(_Entry(gradient, state, observations.clone()))
        return mixture, 1 - float(weights[-1])

    def _distance(self, entry: _Entry, observations: Tensor, present: Tensor) -> float:
        """The mean of the KL divergence each way, each on the first policy's own observations."""
        policy, earlier, theirs = self._policy, self._earlier, entry.observations.flatten(0, 1)
        earlier.load_state_dict(entry.weights)
        there = policy.head.kl(earlier.distribution(theirs), policy.distribution(theirs))
        back = policy.head.kl(present, earlier.distribution(observations.flatten(0, 1)))
        sums = present.new_tensor([[each.sum(), len(each)] for each in (there, back)])
        totals, counts = sum_over_ranks(sums, self._context.comm).T
        return float((totals / counts).mean())

    def state_dict(self) -> State:
        return {"entries": [[each.gradient, each.weights] for each in self._entries]}

    def env_state(self, slot: int) -> list[Tensor]:
        return [each.observations[:, slot].clone() for each in self._entries]

    def load(self, state: State, by_env: Mapping[int, list[Tensor]]) -> None:
        device = self._context.device
        for (gradient, weights), *seen in zip(state["entries"], *by_env.values(), strict=True):
            observations = torch.stack(seen, 1).to(device)
            self._entries.append(_Entry(gradient.to(device), weights, observations))
