"""Mixes earlier policy gradients into the present one, each by how near its policy was."""

import copy

import torch
from torch import Tensor

from ...contracts import State
from ..algorithm import Context
from ..backend.transfer import sum_over_ranks
from ..networks.actor_critic import ActorCritic
from .config import ReuseConfig


class PastGradients:
    per_env = ("observations",)
    transient = ("_earlier",)

    def __init__(self, config: ReuseConfig, policy: ActorCritic, context: Context) -> None:
        self._config, self._context = config, context
        self._policy, self._earlier = policy, copy.deepcopy(policy)
        # Each gradient, with the policy at which it was taken and its normaliser. Oldest first.
        self.entries: list[tuple[Tensor, State]] = []
        # For each env some of what those policies saw. An env that a resume added has fewer.
        self.observations: list[list[Tensor]] = [[] for _ in context.env_indices]

    @torch.no_grad()
    def mix(self, gradient: Tensor, observations: list[Tensor]) -> tuple[Tensor, float]:
        """The mixture, and the share of the earlier gradients in it."""
        seen, kept = torch.cat(observations), self._config.gradients
        ages = range(min(len(self.entries), kept), 0, -1)
        distances = [self._distance(age, seen) for age in ages]
        weights = (-self._config.sharpness * gradient.new_tensor([*distances, 0])).softmax(0)
        earlier = [self.entries[-age][0].to(gradient.device) for age in ages]
        mixture = weights @ torch.stack([*earlier, gradient])
        state = copy.deepcopy(dict(self._policy.state_dict()))
        self.entries = [*self.entries, (gradient, state)][-kept:]
        pairs = zip(self.observations, observations, strict=True)
        self.observations = [[*own, new][-kept:] for own, new in pairs]
        return mixture, 1 - float(weights[-1])

    def _distance(self, age: int, seen: Tensor) -> float:
        """The mean of the KL divergence each way, each on the first policy's own observations."""
        policy, earlier = self._policy, self._earlier
        earlier.load_state_dict(self.entries[-age][1])
        then = [own[-age].to(seen.device) for own in self.observations if len(own) >= age]
        there = _summed_kl(earlier, policy, torch.cat([seen[:0], *then]))
        sums = torch.tensor([there, _summed_kl(policy, earlier, seen)])
        totals, counts = sum_over_ranks(sums, self._context.comm).T
        return float((totals / counts.clamp(min=1)).mean())


def _summed_kl(one: ActorCritic, other: ActorCritic, seen: Tensor) -> tuple[float, int]:
    """With the number of observations that it is summed over."""
    if not len(seen):
        return 0.0, 0
    return float(one.head.kl(one.distribution(seen), other.distribution(seen)).sum()), len(seen)
