"""RND (Burda et al., 2019, "Exploration by Random Network Distillation").

The bonus joins the env's reward, so one value function learns both, where the paper has two.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ...contracts import Count, Envs, Fraction, Metrics, NonNegative, Positive
from ..backend.updater import Batch
from ..component import Component
from ..networks.config import NetworkConfig
from ..networks.inputs import make_input, update_normalizers
from ..networks.normalizers import Moments
from ..networks.torsos import make_network
from ..sizes import Width

_CLIP = 5.0
_SMALLEST_STD = 1e-4
_CHUNK = 2048  # Observations in one forward pass, which bounds the memory that images take.


class RND(Component):
    """Pays for next observations on which a predictor misses a fixed random network's output."""

    per_env = ("discounted_errors",)

    def __init__(
        self,
        weight: NonNegative = 1.0,
        gamma: Fraction = 0.99,
        lr: Positive = 1e-3,
        minibatch_size: Count = 512,
        hidden: Sequence[Width] = (64, 64),
        outputs: Width = 32,
    ) -> None:
        self.weight, self.gamma, self.lr, self.minibatch_size = weight, gamma, lr, minibatch_size
        self.network, self.outputs = NetworkConfig(hidden=[*hidden], activation="relu"), outputs

    def setup(self, learner: Any, envs: Envs) -> None:
        space, self.comm = learner.sample_spaces.observation, learner.context.comm
        self.input = make_input(space, self.network, _CLIP)
        self.target = make_network(space, self.network, self.outputs).requires_grad_(False)
        self.predictor = make_network(space, self.network, self.outputs)
        self.updater = learner.updater_for(self, _distillation_loss)
        # Each env's running discounted sum of errors, which ignores the ends of episodes.
        self.discounted_errors = [0.0] * len(envs.indices) * learner.lanes_per_env
        self.moments = Moments(1)

    def errors(self, observations: Tensor) -> Tensor:
        """The predictor's mean squared error on each observation, [n]."""
        features = self.input(observations)
        errors: Tensor = (self.predictor(features) - self.target(features)).square().mean(1)
        return errors

    def rewards(self, transitions: Batch) -> Tensor:
        if not self.moments.count:  # The errors have no scale yet.
            return transitions["rewards"]
        return transitions["rewards"] + self._scale() * self._next_errors(transitions)

    def update(self, transitions: Batch, progress: float) -> Metrics:
        observations = transitions["next_observations"]
        update_normalizers(self.input, observations, self.comm, _SMALLEST_STD)
        errors, running, sums = self._next_errors(transitions), self.discounted_errors, []
        for env, error in zip(transitions["envs"].tolist(), errors.tolist(), strict=True):
            running[env] = self.gamma * running[env] + error
            sums.append(running[env])
        self.moments.add(errors.new_tensor(sums), self.comm)
        fitted = self.updater.fit({"observations": observations}, self.lr, self.minibatch_size)
        loss = fitted.get("loss", 0.0)
        return {"rnd_loss": loss, "rnd_bonus": self._scale() * loss}

    def _scale(self) -> float:
        return self.weight / (float(self.moments.variance.clamp(min=0).sqrt()) + 1e-8)

    @torch.no_grad()
    def _next_errors(self, transitions: Batch) -> Tensor:
        chunks = transitions["next_observations"].split(_CHUNK)
        return torch.cat([self.errors(each) for each in chunks])


def _distillation_loss(rnd: RND, batch: Batch, settings: Batch) -> Batch:
    return {"loss": rnd.errors(batch["observations"]).mean()}
