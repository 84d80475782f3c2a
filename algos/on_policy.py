"""What on-policy learners share: from a rollout to a batch with advantages, and its minibatches."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping

import numpy as np
import torch
from torch import Tensor

from ..contracts import Array, Metrics, Spaces, State, derive_seed
from .algorithm import Algorithm, Context
from .backend.optimizers import Adam, Optimizer
from .backend.transfer import to_device
from .backend.updater import Batch, Loss, Updater
from .components.hard_seeds import HardSeeds
from .components.mirror import Mirror
from .config import OnPolicyConfig, scheduled
from .data.collector import Collector
from .data.rollout import Rollout
from .functional.returns import explained_variance, generalized_advantages
from .multi_agent.spaces import agent_count
from .networks.actor_critic import ActorCritic
from .networks.context import ForwardContext
from .networks.images import ImageInput
from .networks.inputs import normalizers
from .networks.noisy import redraw_noise
from .networks.normalizers import RewardScaler, pooled_mean, standardized

_IMAGE_CHUNK = 256  # The activations of this many images still fit the processor's cache.
_CHUNK = 8192


class OnPolicy(Algorithm):
    """A subclass makes `updater` and writes `learn`.

    A batch has a row for each step, by time, then by env and then by agent. With memory, any `rows`
    of it are whole sequences, one after another, and a loss takes its means with `counted_means`.
    """

    config: OnPolicyConfig
    policy: ActorCritic
    updater: Updater

    def __init__(self, config: OnPolicyConfig, context: Context) -> None:
        super().__init__(config, context)
        self.sequence = self.policy.sequence_length = config.steps_in_sequence(context.num_envs)
        images = any(isinstance(layer, ImageInput) for layer in self.policy.modules())
        chunk = _IMAGE_CHUNK if images and context.device.type == "cpu" else _CHUNK
        self.chunk_size = math.ceil(chunk / self.sequence) * self.sequence
        self.iteration = 0
        self._agents = agent_count(context.spaces) or 1
        self._reward_scaler = RewardScaler(len(context.env_indices) * self._agents, config.gamma)
        self._hard_seeds = HardSeeds(config.hard_seeds)
        self._mirror = None
        if config.mirror.actions:
            self._mirror = Mirror(config.mirror, context.spaces, context.device)

    @classmethod
    def make_policy(cls, config: OnPolicyConfig, spaces: Spaces) -> ActorCritic:
        return ActorCritic(config, spaces)

    @abstractmethod
    def learn(self, batch: Batch, rows: Tensor, progress: float) -> Metrics:
        """Learn from some `rows` of observations, actions, advantages and returns."""

    def collect(self, collector: Collector) -> Rollout:
        return collector.collect(self.policy, self.config.batch_size // self.context.num_envs)

    def evaluate(self, batch: Batch) -> Tensor:
        """The values of the batch. A learner may add what it needs from the same pass."""
        return self.over_batch(lambda *given: [self.policy.value(*given)], batch)[0]

    def has_rewards(self) -> bool:
        """Whether this iteration's rollout has them, as a demonstration does not."""
        return True

    def further_columns(self, rollout: Rollout) -> Mapping[str, Array]:
        """What else the loss needs, as arrays of [time, env, …]."""
        return {}

    def iterate(self, collector: Collector, progress: float) -> Metrics:
        config, context, metrics = self.config, self.context, {}
        if config.network.noisy:
            redraw_noise(self.policy, derive_seed(context.seed, "noisy", self.iteration))
        if config.hard_seeds.probability:
            collector.on_episode_start = self._hard_seeds.choose
        rollout = self.policy.as_samples(self.collect(collector))
        batch, rows, metrics["explained_variance"] = self._make_batch(rollout)
        metrics = self.learn(batch, rows, progress) | metrics
        if config.network.noisy:
            redraw_noise(self.policy, None)
        if config.hard_seeds.probability:
            self._hard_seeds.update(rollout.endings, context.comm)
            metrics["hard_seeds"] = len(self._hard_seeds.seeds)
        self.iteration += 1
        return metrics | {"updates": self.updater.steps}

    def make_updater(
        self,
        parameters: Iterable[Tensor],
        loss: Loss,
        max_grad_norm: float | None = None,
        optimizer: Optimizer | None = None,
    ) -> Updater:
        optimizer = optimizer or Adam(eps=self.config.adam_eps)
        place = (self.context.comm, self.context.compiler, self.chunk_size)
        return Updater(self.policy, parameters, loss, optimizer, *place, max_grad_norm)

    def run_epochs(self, batch: Batch, rows: Tensor, progress: float, **settings: float) -> Metrics:
        """Step `updater` through shuffled minibatches."""
        minibatches, share = self.draw_minibatches(rows)
        lr = scheduled(self.config.lr, self.config.schedule, progress)
        return {**self.updater.descend(batch, minibatches, lr, share, settings), "lr": lr}

    def draw_minibatches(self, rows: Tensor) -> tuple[Tensor, float]:
        """Those of all epochs, which are of one size and may wrap around, and this rank's share."""
        config, context = self.config, self.context
        own, total = self.sample_counts(rows)
        shape = (config.minibatches, math.ceil(own / self.sequence / config.minibatches))
        sequences = rows.view(-1, self.sequence)
        rng = np.random.default_rng(derive_seed(context.seed, context.comm.rank, self.iteration))
        orders = [rng.permutation(len(sequences)) for _ in range(config.epochs)]
        picks = np.concatenate([np.resize(each, shape) for each in orders])
        if self._agents > 1:  # One rank's envs may have more agents present than another's.
            own, total = len(rows), self.pooled_count(rows)
        return sequences[to_device(picks, context.device)].flatten(1), own / total

    def sample_counts(self, rows: Tensor) -> tuple[int, int]:
        """On this rank and on all. Padding counts, so that minibatches keep their compiled size."""
        total = self.config.copies * self._agents * self.config.batch_size
        return total // self.context.num_envs * len(self.context.env_indices), total

    def pooled_count(self, rows: Tensor) -> int:
        return max(int(self.context.comm.sum(np.array([len(rows)]))[0]), 1)

    def thinned(self, rows: Tensor, stride: int) -> Tensor:
        """One sequence in `stride`, by time and global env index, so any ranks pick alike."""
        envs, sequences = self.context.env_indices, rows.view(-1, self.sequence)
        time, env = sequences[:, 0] // len(envs), sequences[:, 0] % len(envs) + envs.start
        return sequences[(time // self.sequence + env) % stride == 0].flatten()

    def over_batch(
        self, function: Callable[[Tensor, Tensor | None], Iterable[Tensor]], batch: Batch
    ) -> list[Tensor]:
        """The results of a function of observations and memory, which is given them in chunks."""
        observations, memory = batch["observations"], batch.get("memory")
        if memory is None:
            results = [function(each, None) for each in observations.split(self.chunk_size)]
            return [torch.cat(each) for each in zip(*results, strict=True)]
        rows = self._in_sequences(len(memory))
        chunks = rows.split(self.chunk_size)
        results = [function(observations[each], memory[each]) for each in chunks]
        return [torch.cat(each)[rows.argsort()] for each in zip(*results, strict=True)]

    def _in_sequences(self, count: int) -> Tensor:
        rows = torch.arange(count, device=self.context.device)
        lanes = len(self.context.env_indices) * self._agents
        return rows.view(-1, self.sequence, lanes).mT.flatten()

    @torch.no_grad()
    def _make_batch(self, rollout: Rollout) -> tuple[Batch, Tensor, float]:
        device, valid = self.context.device, rollout.valid
        columns = {"observations": rollout.observations[:-1], "actions": rollout.actions}
        rows = to_device(np.flatnonzero(valid), device)
        if self.policy.memory_size:
            columns["memory"] = rollout.memory_column()[:-1]
            share = pooled_mean(valid, self.context.comm) or 1
            columns["counts"] = (valid / share).astype(np.float32)
        columns |= self.further_columns(rollout)
        batch = {name: to_device(each, device).flatten(0, 1) for name, each in columns.items()}
        # The statistics move first, so that the old policy is the one that learning starts from.
        self._update_normalizers(batch["observations"], rows)

        values = self.evaluate(batch).view(valid.shape).cpu().numpy()
        # A sequence keeps its padding, which must then teach nothing.
        advantages = self._advantages(rollout, values) * valid if self.has_rewards() else 0 * values
        returns = advantages + values
        explained = explained_variance(advantages[valid], returns[valid], self.context.comm)
        if self.config.normalize_advantages:
            advantages = standardized(advantages, valid, self.context.comm) * valid
        targets = {"advantages": advantages, "returns": returns}
        batch |= {k: to_device(v.astype(np.float32).ravel(), device) for k, v in targets.items()}

        if self._mirror:
            images = {
                name: self._mirror.observations(column) if "observations" in name else column
                for name, column in batch.items()
            }
            images["actions"] = self._mirror.actions(batch["actions"])
            self.evaluate(images)  # For the columns that it adds, such as log-probabilities.
            batch = {name: torch.cat([batch[name], images[name]]) for name in batch}
            rows = torch.cat([rows, rows + valid.size])
        return batch, self._in_sequences(valid.size) if "memory" in batch else rows, explained

    def _advantages(self, rollout: Rollout, values: Array) -> Array:
        config = self.config
        rewards, terminated, truncated = rollout.rewards, rollout.terminated, rollout.truncated
        if config.normalize_returns:
            ended = terminated | truncated
            rewards = self._reward_scaler(rewards, ended, rollout.valid, self.context.comm)
        # The batch holds no next observation for a step that met a time limit, or for its last.
        next_values = np.roll(values, -1, axis=0)
        places, observations, memory = rollout.loose_ends()
        next_values[places] = self._values(observations, memory)
        return generalized_advantages(
            rewards, values, next_values, terminated, truncated, config.gamma, config.gae_lambda
        )

    def _values(self, *arrays: Array) -> Array:
        chunks = (to_device(each, self.context.device).split(self.chunk_size) for each in arrays)
        values = [
            self.policy.value_with(ForwardContext(*each)) for each in zip(*chunks, strict=True)
        ]
        return torch.cat(values).cpu().numpy()

    def _update_normalizers(self, observations: Tensor, rows: Tensor) -> None:
        config = self.config
        if not config.normalize_observations:
            return
        seen, limit = observations, config.freeze_normalizer_after or math.inf
        if len(rows) < len(observations):
            seen = observations[rows]
        if self._mirror and config.mirror.pool_normalizer:
            seen, limit = torch.cat([seen, self._mirror.observations(seen)]), 2 * limit
        for layers in filter(None, (self.policy.input, self.policy.value_input)):
            for normalizer, samples in normalizers(layers, seen):
                if normalizer.moments.count < limit * self._agents:
                    normalizer.update(samples, self.context.comm)

    def state_dict(self) -> State:
        return {
            "iteration": self.iteration,
            "updater": self.updater.state_dict(),
            "return_moments": self._reward_scaler.moments.sums,
            "hard_seeds": self._hard_seeds.seeds,
        }

    def load_state_dict(self, state: State) -> None:
        self.iteration = state["iteration"]
        self.updater.load_state_dict(state["updater"])
        self._reward_scaler.moments.sums.copy_(torch.as_tensor(state["return_moments"]))
        self._hard_seeds.seeds = state["hard_seeds"]

    def env_states(self) -> dict[int, State]:
        by_env = self._reward_scaler.running.reshape(-1, self._agents).tolist()
        running = zip(self.context.env_indices, by_env, strict=True)
        return {index: {"running_return": value} for index, value in running}

    def load_env_states(self, states: Mapping[int, State]) -> None:
        for index, state in states.items():
            slot = index - self.context.env_indices.start
            self._reward_scaler.running.reshape(-1, self._agents)[slot] = state["running_return"]
