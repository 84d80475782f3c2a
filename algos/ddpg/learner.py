"""DDPG (Lillicrap et al., 2016, "Continuous control with deep reinforcement learning").

TD3's three changes are options of it: more critics, noise in the targets and a delayed actor.
"""

from functools import partial

import numpy as np
from torch import Tensor

from ...contracts import Array, Metrics, Spaces, State, derive_seed
from ..actor_critic.learner import OffPolicyActorCritic
from ..algorithm import Context
from ..backend.updater import Batch
from ..functional.bellman import WithTarget, actor_loss, bellman_targets, critic_loss
from .config import DDPGConfig
from .noise import NoisyExplorer
from .policy import DeterministicPolicy

_UPDATES_PER_ADAPTATION = 50

Networks = WithTarget[DeterministicPolicy]


def ddpg_targets(networks: Networks, batch: Batch, settings: Batch) -> Tensor:
    features = networks.online.input(batch["next_observations"])
    actions = networks.target.mode(features)
    if "target_noise" in batch:
        actions = (actions + batch["target_noise"]).clamp(-1, 1)
    return bellman_targets(batch, networks.target.least_value(features, actions), settings)


def ddpg_critic_loss(networks: Networks, batch: Batch, settings: Batch) -> Batch:
    return critic_loss(networks.online, batch, ddpg_targets(networks, batch, settings), settings)


def ddpg_actor_loss(policy: DeterministicPolicy, batch: Batch, settings: Batch) -> Batch:
    features = policy.input(batch["observations"])
    first_critic = partial(policy.least_value, features, critics=1)
    return actor_loss(first_critic, policy.mode(features), batch, settings)


class DDPG(OffPolicyActorCritic):
    Config = DDPGConfig
    config: DDPGConfig
    policy: DeterministicPolicy

    def __init__(self, config: DDPGConfig, context: Context) -> None:
        super().__init__(config, context)
        policy, networks, target = self.policy, self.networks, self.networks.target
        self.add_trainer(
            "critic",
            networks,
            policy.critics.parameters(),
            ddpg_critic_loss,
            config.lr,
            target=target.critics,
        )
        self.add_trainer(
            "actor",
            policy,
            policy.pi.parameters(),
            ddpg_actor_loss,
            config.actor_lr or config.lr,
            config.policy_delay,
            target.pi,
        )
        self._noisy = NoisyExplorer(policy, config.noise)
        if config.noise.ou or config.noise.parameter:
            self.explorer = self._noisy

    @classmethod
    def make_policy(cls, config: DDPGConfig, spaces: Spaces) -> DeterministicPolicy:
        return DeterministicPolicy(config, spaces)

    def targets(self, batch: Batch, settings: Batch) -> Tensor:
        return ddpg_targets(self.networks, batch, settings)

    def noise_columns(self, rng: np.random.Generator, count: int) -> dict[str, Array]:
        std, bound = self.config.target_noise, self.config.target_noise_clip
        if not std:
            return {}
        normals = rng.standard_normal((count, self.policy.action_size), np.float32)
        return {"target_noise": (std * normals).clip(-bound, bound)}

    def descend(self, data: Batch, progress: float) -> Metrics:
        before, every = self.updates, _UPDATES_PER_ADAPTATION
        metrics = super().descend(data, progress)
        if not self.config.noise.parameter:
            return metrics
        for number in range(before // every, self.updates // every):
            seed = derive_seed(self.seed, "parameter noise", number)
            observations = data["observations"][: self.size]
            metrics["noise_distance"] = self._noisy.adapt(observations, seed, self.context.comm)
        return {**metrics, "weight_std": self._noisy.weight_std}

    def state_dict(self) -> State:
        return {**super().state_dict(), "weight_std": self._noisy.weight_std}

    def load_state_dict(self, state: State) -> None:
        super().load_state_dict(state)
        # It is 0 where parameter noise is switched on only now.
        self._noisy.weight_std = state["weight_std"] or self.config.noise.parameter
