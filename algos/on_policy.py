"""What on-policy learners share: from a rollout to a batch with advantages, and its minibatches."""

import math
from abc import abstractmethod
from collections.abc import Iterable, Mapping

import numpy as np
import torch
from torch import Tensor

from ..contracts import Array, Metrics, Spaces, State, derive_seed
from .algorithm import Algorithm, Context
from .collector import Collector, Rollout
from .config import OnPolicyConfig, scheduled
from .parts.actor_critic import ActorCritic
from .parts.networks import uses_cnn
from .parts.normalizers import RewardScaler, Standardize, standardized
from .parts.returns import generalized_advantages
from .updates.optimizers import Adam
from .updates.transfer import to_device
from .updates.updater import Batch, Loss, Updater

_IMAGE_CHUNK = 256  # The activations of this many images still fit the processor's cache.
_CHUNK = 8192


class OnPolicy(Algorithm):
    """A subclass makes `updater` and writes `learn`."""

    config: OnPolicyConfig
    policy: ActorCritic
    updater: Updater

    def __init__(self, config: OnPolicyConfig, context: Context) -> None:
        super().__init__(config, context)
        images = uses_cnn(context.spaces.observation, config.network)
        self.chunk_size = _IMAGE_CHUNK if images and context.device.type == "cpu" else _CHUNK
        self._reward_scaler = RewardScaler(len(context.env_indices), config.gamma)
        self._iteration = 0

    @classmethod
    def make_policy(cls, config: OnPolicyConfig, spaces: Spaces) -> ActorCritic:
        return ActorCritic(config, spaces)

    @abstractmethod
    def learn(self, batch: Batch, rows: Tensor, progress: float) -> Metrics:
        """Learn from some `rows` of observations, actions, advantages and returns."""

    def iterate(self, collector: Collector, progress: float) -> Metrics:
        rollout = collector.collect(self.policy, self.config.batch_size // self.context.num_envs)
        rows = to_device(np.flatnonzero(rollout.valid), self.context.device)
        batch, explained_variance = self._make_batch(rollout, rows)
        metrics = self.learn(batch, rows, progress)
        self._iteration += 1
        return {**metrics, "explained_variance": explained_variance, "updates": self.updater.steps}

    def make_updater(
        self, parameters: Iterable[Tensor], loss: Loss, max_grad_norm: float | None = None
    ) -> Updater:
        adam, comm, compiler = (
            Adam(eps=self.config.adam_eps),
            self.context.comm,
            self.context.compiler,
        )
        return Updater(
            self.policy, parameters, loss, adam, comm, compiler, self.chunk_size, max_grad_norm
        )

    def run_epochs(self, batch: Batch, rows: Tensor, progress: float, **settings: float) -> Metrics:
        """Step `updater` through shuffled minibatches of one size, which may wrap around."""
        config, context = self.config, self.context
        share = len(context.env_indices) / context.num_envs
        own_steps = config.batch_size // context.num_envs * len(context.env_indices)
        size = math.ceil(own_steps / config.minibatches)
        rng = np.random.default_rng(derive_seed(context.seed, context.comm.rank, self._iteration))
        orders = [rng.permutation(len(rows)) for _ in range(config.epochs)]
        picks = np.concatenate([np.resize(each, (config.minibatches, size)) for each in orders])
        minibatches = rows[to_device(picks, context.device)]
        lr = scheduled(config.lr, config.schedule, progress)
        return {**self.updater.descend(batch, minibatches, lr, share, settings), "lr": lr}

    @torch.no_grad()
    def _make_batch(self, rollout: Rollout, rows: Tensor) -> tuple[Batch, float]:
        config, comm, device = self.config, self.context.comm, self.context.device
        length, width = rollout.rewards.shape
        observations = to_device(rollout.observations, device).flatten(0, 1)
        actions = to_device(rollout.actions, device).flatten(0, 1)
        batch = {"observations": observations[:-width], "actions": actions}
        # The statistics move first, so that the old policy is the one that learning starts from.
        self._update_normalizer(batch["observations"], rows)

        values = self.evaluate(batch).view(length, width).cpu().numpy()
        next_values = np.vstack([values[1:], self._values(observations[-width:]).cpu().numpy()])
        for at, value in self._final_values(rollout).items():
            next_values[at] = value
        rewards, terminated, truncated = rollout.rewards, rollout.terminated, rollout.truncated
        if config.normalize_returns:
            rewards = self._reward_scaler(rewards, terminated | truncated, rollout.valid, comm)
        advantages = generalized_advantages(
            rewards, values, next_values, terminated, truncated, config.gamma, config.gae_lambda
        )
        returns = advantages + values
        targets = {"advantages": standardized(advantages, rollout.valid, comm), "returns": returns}
        batch |= {k: to_device(v.astype(np.float32).ravel(), device) for k, v in targets.items()}
        return batch, self._explained_variance(advantages[rollout.valid], returns[rollout.valid])

    def evaluate(self, batch: Batch) -> Tensor:
        """The values of the batch. A learner may add what it needs from the same pass."""
        return self._values(batch["observations"])

    def _values(self, observations: Tensor) -> Tensor:
        return torch.cat([self.policy.value(each) for each in observations.split(self.chunk_size)])

    def _final_values(self, rollout: Rollout) -> dict[tuple[int, int], float]:
        cut = {at: each for at, each in rollout.final_observations.items() if rollout.truncated[at]}
        if not cut:
            return {}
        observations = to_device(np.stack(list(cut.values())), self.context.device)
        return dict(zip(cut, self._values(observations).tolist(), strict=True))

    def _update_normalizer(self, observations: Tensor, rows: Tensor) -> None:
        normalizer, limit = self.policy.input[0], self.config.freeze_normalizer_after
        if not self.config.normalize_observations or not isinstance(normalizer, Standardize):
            return
        if limit is None or normalizer.moments.count < limit:
            seen = observations if len(rows) == len(observations) else observations[rows]
            normalizer.update(seen, self.context.comm)

    def _explained_variance(self, errors: Array, returns: Array) -> float:
        moments = np.array([[len(x), x.sum(), x.dot(x)] for x in (errors, returns)])
        counts, sums, squares = self.context.comm.sum(moments).T
        unexplained, total = squares - sums**2 / np.maximum(counts, 1)
        return float(1 - unexplained / total) if total > 1e-12 else 0.0

    def state_dict(self) -> State:
        return {
            "iteration": self._iteration,
            "updater": self.updater.state_dict(),
            "return_moments": self._reward_scaler.moments.sums,
        }

    def load_state_dict(self, state: State) -> None:
        self._iteration = state["iteration"]
        self.updater.load_state_dict(state["updater"])
        self._reward_scaler.moments.sums.copy_(torch.as_tensor(state["return_moments"]))

    def env_states(self) -> dict[int, State]:
        running = zip(self.context.env_indices, self._reward_scaler.running.tolist(), strict=True)
        return {index: {"running_return": value} for index, value in running}

    def load_env_states(self, states: Mapping[int, State]) -> None:
        for index, state in states.items():
            slot = index - self.context.env_indices.start
            self._reward_scaler.running[slot] = state["running_return"]
