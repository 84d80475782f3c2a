"""DDPG (Lillicrap et al., 2016, "Continuous control with deep reinforcement learning").

TD3's three changes are options of it: more critics, noise in the targets and a delayed actor.
"""

import numpy as np
from torch import Tensor

from ...contracts import Array, Metrics, Spaces, derive_seed
from ..actor_critic.learner import OffPolicyActorCritic
from ..algorithm import Context
from ..backend.updater import Batch
from ..component import Component
from ..functional.bellman import bellman_targets
from .config import DDPGConfig
from .noise import NoisyExplorer, ParameterNoise
from .policy import DeterministicPolicy
from .saturation import SaturationPenalty

_UPDATES_PER_ADAPTATION = 50


class DDPG(OffPolicyActorCritic):
    """The critics take a squared TD error to `targets`, and the actor maximises the first one."""

    Config = DDPGConfig
    config: DDPGConfig
    policy: DeterministicPolicy

    def __init__(self, config: DDPGConfig, context: Context) -> None:
        super().__init__(config, context)
        self.parameter_noise = ParameterNoise(self.policy, config.noise.parameter)
        if config.noise.ou or config.noise.parameter:
            self.explorer = NoisyExplorer(self.policy, config.noise, self.parameter_noise)

    @classmethod
    def make_policy(cls, config: DDPGConfig, spaces: Spaces) -> DeterministicPolicy:
        return DeterministicPolicy(config, spaces, cls.critic_outputs(config))

    def add_losses(self) -> None:
        super().add_losses()
        self.add_loss(
            "actor",
            self.actor_forward,
            self.actor_loss,
            self.policy.pi.parameters(),
            self.config.actor_lr or self.config.lr,
            every=self.config.policy_delay,
            target=self.target.pi,
        )

    def built_in_components(self) -> list[Component]:
        weight = self.config.saturation_penalty
        return [*super().built_in_components(), *([SaturationPenalty(weight)] if weight else [])]

    def noise_columns(self, rng: np.random.Generator, count: int) -> dict[str, Array]:
        std, bound = self.config.target_noise, self.config.target_noise_clip
        if not std:
            return {}
        normals = rng.standard_normal((count, self.policy.action_size), np.float32)
        return {"target_noise": (std * normals).clip(-bound, bound)}

    def targets(self, batch: Batch) -> Tensor:
        """r + γ min Q′(s′, π′(s′) + noise)."""
        config, features = self.config, self.policy.input(batch["next_observations"])
        actions = self.target.mode(features)
        if config.target_noise:
            actions = (actions + batch["target_noise"]).clamp(-1, 1)
        values = self.target.least_value(features, actions)
        return bellman_targets(batch["rewards"], batch["discounts"], values, config.return_bounds)

    def actor_values(self, features: Tensor, actions: Tensor) -> Tensor:
        return self.policy.values(features, actions, critics=1)[0]

    def actor_forward(self, batch: Batch) -> Batch:
        features = self.policy.input(batch["observations"])
        unsquashed = self.policy.pi[:-1](features)
        actions = unsquashed.tanh()
        values = self.actor_values(features, actions)
        outputs = {"features": features, "actions": actions, "values": values}
        return outputs | {"unsquashed_actions": unsquashed}

    def actor_loss(self, outputs: Batch, batch: Batch, settings: Batch) -> Batch:
        return {"loss": -outputs["values"].mean()}

    def update(self, batch: Batch, minibatches: Tensor, progress: float) -> Metrics:
        """The size of any parameter noise then adapts."""
        before, every = self.trainer.updates, _UPDATES_PER_ADAPTATION
        metrics, noise = super().update(batch, minibatches, progress), self.parameter_noise
        if not self.config.noise.parameter:
            return metrics
        for number in range(before // every, self.trainer.updates // every):
            seed = derive_seed(self.seed, "parameter noise", number)
            observations = batch["observations"][: self.minibatch_size]
            metrics["noise_distance"] = noise.adapt(observations, seed, self.context.comm)
        return metrics | {"weight_std": noise.std}
