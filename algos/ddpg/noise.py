"""Exploration that lasts through an episode: Ornstein-Uhlenbeck and parameter noise."""

import copy
import math

import numpy as np
import torch
from torch import Tensor, nn

from ...contracts import Array, Communicator
from ..backend.acting import Forward
from ..networks.normalizers import pooled_mean
from ..policy import Actor
from ..q_learning.exploration import Explorer
from .config import NoiseConfig
from .policy import DeterministicPolicy

_ADAPTATION = 1.01
_SEEDS = 2**24  # As many whole numbers as float32 holds.


class ParameterNoise:
    """Noise of standard deviation `std` on each of the actor's weights (Plappert et al., 2018)."""

    transient = ("_copies",)

    def __init__(self, policy: DeterministicPolicy, wanted_distance: float) -> None:
        self._policy, self._wanted_distance = policy, wanted_distance
        self.std = wanted_distance
        self._copies: dict[int, nn.Sequential] = {}

    @torch.no_grad()
    def adapt(self, observations: Tensor, seed: int, comm: Communicator) -> float:
        """Move `std` towards the wanted distance between actions, and return the present one."""
        features = self._policy.input(observations)
        gaps = self.perturbed(-1, seed)(features) - self._policy.pi(features)
        distance = math.sqrt(pooled_mean(gaps.square().numpy(force=True), comm))
        self.std *= 1 / _ADAPTATION if distance > self._wanted_distance else _ADAPTATION
        return distance

    @torch.no_grad()
    def perturbed(self, slot: int, seed: int) -> nn.Sequential:
        """The present actor with noise on all but its layer norms, in a copy that is reused."""
        actor = self._policy.pi
        if slot not in self._copies:
            self._copies[slot] = copy.deepcopy(actor)
        generator = torch.Generator().manual_seed(seed)
        for layer, source in zip(self._copies[slot].modules(), actor.modules(), strict=True):
            std = 0 if isinstance(layer, nn.LayerNorm) else self.std
            for name, clean in source.named_parameters(recurse=False):
                noise = torch.randn(clean.shape, generator=generator).to(clean.device)
                torch.add(clean, noise, alpha=std, out=layer.get_parameter(name))
        return self._copies[slot]


class NoisyExplorer(Explorer):
    """An env's hidden state is its Ornstein-Uhlenbeck state, then the seed of its weights' noise.

    Its noise has further columns to match: normals, and a seed in case an episode begins.
    """

    policy: DeterministicPolicy

    def __init__(
        self, policy: DeterministicPolicy, config: NoiseConfig, parameter_noise: ParameterNoise
    ) -> None:
        super().__init__(policy)
        self._config, self._parameter_noise = config, parameter_noise
        self.hidden_state_size = policy.action_size + 1

    def draw_noise(self, rng: np.random.Generator, steps: int) -> Array:
        shared = super().draw_noise(rng, steps)
        normals = rng.standard_normal((steps, self.policy.action_size))
        return np.column_stack([shared, normals, rng.integers(1, _SEEDS, steps)]).astype(np.float32)

    def own_actor(self, memory: Array) -> Actor:
        config, policy, size = self._config, self.policy, self.policy.action_size
        drift, seeds = memory[:, :size], memory[:, size]
        choose = (
            self._perturbed_actors(seeds)
            if config.parameter
            else policy.array_function(policy.pi, len(memory))
        )
        add_normal = policy.with_normal_noise(lambda observations: choose(observations) + drift)
        kept, std = 1 - config.ou_theta * config.ou_dt, config.ou * math.sqrt(config.ou_dt)

        def act(observations: Array, noise: Array) -> Array:
            drift[:] = kept * drift + std * noise[:, size:-1]
            np.copyto(seeds, noise[:, -1], where=seeds == 0)
            return add_normal(observations, noise[:, :size])

        return act

    def _perturbed_actors(self, seeds: Array) -> Forward:
        built: dict[int, tuple[int, Forward]] = {}

        def choose(observations: Array) -> Array:
            for slot, seed in enumerate(map(int, seeds)):
                if slot not in built or built[slot][0] != seed:
                    actor = self._parameter_noise.perturbed(slot, seed)
                    built[slot] = seed, self.policy.array_function(actor, 1)
            return np.concatenate([each(observations[i : i + 1]) for i, (_, each) in built.items()])

        return choose
