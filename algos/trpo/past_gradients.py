"""Mixes earlier policy gradients into the present one, each by how near its policy was."""

import copy
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor

from ...contracts import State
from ..algorithm import Context
from ..backend.transfer import sum_over_ranks
from ..networks.actor_critic import ActorCritic
from .config import ReuseConfig


@dataclass(frozen=True)
class _Entry:
    gradient: Tensor
    # The policy at which the gradient was taken, with its normaliser.
    weights: State
    # Some of what it saw on this rank, for each env.
    observations: list[Tensor]


class PastGradients:
    def __init__(self, config: ReuseConfig, policy: ActorCritic, context: Context) -> None:
        self._sharpness, self._context = config.sharpness, context
        self._policy, self._earlier = policy, copy.deepcopy(policy)
        self._entries: deque[_Entry] = deque(maxlen=config.gradients)

    @torch.no_grad()
    def mix(self, gradient: Tensor, observations: list[Tensor]) -> tuple[Tensor, float]:
        """The mixture, and the share of the earlier gradients in it."""
        seen = torch.cat(observations)
        distances = [self._distance(each, seen) for each in self._entries]
        weights = (-self._sharpness * gradient.new_tensor([*distances, 0])).softmax(0)
        mixture = weights @ torch.stack([*(each.gradient for each in self._entries), gradient])
        state = copy.deepcopy(dict(self._policy.state_dict()))
        self._entries.append(_Entry(gradient, state, observations))
        return mixture, 1 - float(weights[-1])

    def _distance(self, entry: _Entry, seen: Tensor) -> float:
        """The mean of the KL divergence each way, each on the first policy's own observations."""
        policy, earlier = self._policy, self._earlier
        earlier.load_state_dict(entry.weights)
        there = _summed_kl(earlier, policy, torch.cat(entry.observations))
        sums = entry.gradient.new_tensor([there, _summed_kl(policy, earlier, seen)])
        totals, counts = sum_over_ranks(sums, self._context.comm).T
        return float((totals / counts.clamp(min=1)).mean())

    def state_dict(self) -> State:
        return {"entries": [[each.gradient, each.weights] for each in self._entries]}

    def env_state(self, slot: int) -> list[Tensor]:
        return [each.observations[slot] for each in self._entries]

    def load(self, state: State, by_env: Mapping[int, list[Tensor]]) -> None:
        """An env that is not in `by_env` is new, and has seen nothing."""
        device, indices = self._context.device, self._context.env_indices
        for number, (gradient, weights) in enumerate(state["entries"]):
            seen = {index: own[number].to(device) for index, own in by_env.items()}
            nothing = next(iter(seen.values()), torch.empty(0, device=device))[:0]
            observations = [seen.get(index, nothing) for index in indices]
            self._entries.append(_Entry(gradient.to(device), weights, observations))


def _summed_kl(one: ActorCritic, other: ActorCritic, seen: Tensor) -> tuple[float, int]:
    """With the number of observations that it is summed over."""
    if not len(seen):
        return 0.0, 0
    return float(one.head.kl(one.distribution(seen), other.distribution(seen)).sum()), len(seen)
