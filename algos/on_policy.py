"""The on-policy core: collect a rollout, estimate advantages, and learn from its minibatches."""

import dataclasses
import math
from collections.abc import Iterable
from functools import partial

import numpy as np
import torch
from torch import Tensor

from ..contracts import Array, Metrics, Spaces, derive_seed
from .algorithm import Algorithm, Context
from .backend.optimizers import Adam, Optimizer
from .backend.transfer import to_device
from .backend.updater import Batch, Loss, Updater
from .component import Component, check_terms
from .components.hard_seeds import HardSeeds
from .components.mirror import Mirror
from .config import OnPolicyConfig, scheduled
from .data.batch_layout import BatchLayout
from .data.collector import Collector
from .data.diagnostics import saturated_actions
from .data.held_noise import NoiseHolding
from .data.reward_scaler import RewardScaler
from .data.rollout import Rollout
from .data.value_units import ValueUnits
from .functional.padding import weighted_means
from .functional.returns import explained_variance, generalized_advantages
from .networks.actor_critic import ActorCritic
from .networks.context import ForwardContext
from .networks.heads.continuous import Beta, Gaussian
from .networks.images import FirstConvolution
from .networks.inputs import normalizers
from .networks.noisy import redraw_noise
from .networks.normalizers import pooled_mean, standardized, start_blind

_IMAGE_CHUNK = 512  # Fewer pay the fixed costs of a pass too often, and more leave the cache.
_CHUNK = 8192
# Advantages below this share of the returns' spread are the critic's errors, and are not enlarged.
_CRITIC_NOISE = 0.1


class OnPolicy(Algorithm):
    """A subclass makes `updater`, and writes `loss` and `settings`, or else all of `learn`."""

    config: OnPolicyConfig
    policy: ActorCritic
    updater: Updater

    def __init__(self, config: OnPolicyConfig, context: Context) -> None:
        super().__init__(config, context)
        sequence = self.policy.sequence_length = config.steps_in_sequence(context.num_envs)
        images = any(isinstance(layer, FirstConvolution) for layer in self.policy.modules())
        chunk = _IMAGE_CHUNK if images and context.device.type == "cpu" else _CHUNK
        self.layout = BatchLayout(
            context.env_indices,
            self.lanes_per_env,
            sequence,
            math.ceil(chunk / sequence) * sequence,
        )
        self.iteration = 0
        self.reward_scaler = RewardScaler(self.layout.lanes, config.gamma)
        self.value_units = ValueUnits(config.gamma, context.comm)
        self.holding = NoiseHolding(config.held_noise)
        if config.normalize_observations and config.smallest_std is None:
            start_blind(self.policy, context.comm)
        self.set_up_components(*self.built_in_components())

    @classmethod
    def make_policy(cls, config: OnPolicyConfig, spaces: Spaces) -> ActorCritic:
        return ActorCritic(config, spaces)

    def built_in_components(self) -> list[Component]:
        """Those that the config's keys ask for. `algo.components` follow them."""
        config, context, components = self.config, self.context, list[Component]()
        if config.hard_seeds.probability:
            components.append(HardSeeds(config.hard_seeds))
        if config.mirror.actions:
            components.append(Mirror(config.mirror, context.spaces, context.device))
        return components

    def iterate(self, collector: Collector, progress: float) -> Metrics:
        components, is_noisy = self.components, self.config.network.noisy
        if is_noisy:
            redraw_noise(self.policy, derive_seed(self.context.seed, "noisy", self.iteration))
        components.steer(collector)
        self._keep_exploring(progress)
        rollout, transitions = self.collect(collector), None
        self.holding.count(rollout, self.context.comm)
        if components.having("rewards", "update") and not self.imitated:
            transitions = rollout.transitions(self.context.device)
        if transitions and components.having("rewards"):
            rollout.rewards[rollout.valid] = components.rewards(transitions).numpy(force=True)

        batch, rows, explained = self.make_batch(rollout)
        metrics = self.learn(batch, rows, progress) | {"explained_variance": explained}
        metrics |= saturated_actions(rollout, self.sample_spaces.action, self.context.comm)

        if is_noisy:
            redraw_noise(self.policy, None)
        if transitions:
            metrics |= components.update(transitions, progress, metrics)
        metrics |= components.observe_episodes(rollout.endings, self.context.comm, metrics)
        self.iteration += 1
        return metrics | {"updates": self.updater.steps}

    def collect(self, collector: Collector) -> Rollout:
        explorer = self.holding.applied_to(self.policy)
        return collector.collect(explorer, self.config.batch_size // self.context.num_envs)

    @torch.no_grad()
    def make_batch(self, rollout: Rollout) -> tuple[Batch, Tensor, float]:
        """The batch, the rows of it to learn from, and the values' explained variance."""
        comm, device, valid = self.context.comm, self.context.device, rollout.valid
        batch = {k: to_device(v, device).flatten(0, 1) for k, v in self.columns(rollout).items()}
        rows, copies = to_device(np.flatnonzero(valid), device), self.components.augment(batch)
        # The statistics move first, so that the old policy is the one that learning starts from.
        self._update_normalizers(batch, copies, rows)
        batch |= self.evaluate(batch)

        values = batch["old_values"].view(valid.shape).cpu().numpy()
        if self.config.normalize_values:
            rollout = dataclasses.replace(rollout, rewards=self.value_units.rewards(rollout))
        advantages = self.advantages(rollout, values) * valid  # Padding must teach nothing.
        returns = advantages + values
        explained = explained_variance(advantages[valid], returns[valid], comm)
        if self.config.normalize_values and not self.imitated:
            updates = self.config.updates_per_step() * self.config.batch_size
            factor, shift = self.value_units.move(returns[valid], updates)
            advantages, returns = factor * advantages, factor * returns + shift
            batch["old_values"] = factor * batch["old_values"] + shift
        if self.config.normalize_advantages:
            smallest_std = _CRITIC_NOISE * self.config.normalize_values
            advantages = standardized(advantages, valid, comm, smallest_std) * valid
        targets = {"advantages": advantages, "returns": returns}
        batch |= {k: to_device(v.astype(np.float32).ravel(), device) for k, v in targets.items()}

        if copies:
            parts = [batch, *(batch | each | self.evaluate(batch | each) for each in copies)]
            batch = {name: torch.cat([each[name] for each in parts]) for name in batch}
            rows = torch.cat([rows + number * valid.size for number in range(len(parts))])
        if self.policy.hidden_state_size:  # A sequence keeps its padding.
            rows = self.layout.in_sequences(valid.size, device)
        return batch, rows, explained

    def columns(self, rollout: Rollout) -> dict[str, Array]:
        """What the batch takes from the rollout, as arrays of [time, lane, …]."""
        columns = {"observations": rollout.observations[:-1], "actions": rollout.actions}
        if self.components.having("loss"):
            columns = rollout.columns()
        if self.policy.hidden_state_size:
            share = pooled_mean(rollout.valid, self.context.comm) or 1
            columns["hidden_states"] = rollout.flagged_hidden_states()[:-1]
            columns["padding_weights"] = (rollout.valid / share).astype(np.float32)
        return columns

    def evaluate(self, batch: Batch) -> Batch:
        """The columns that the policy gives before it learns, "old_values" among them."""
        policy = self.policy
        (values,) = self.layout.map_chunks(lambda *given: [policy.value(*given)], batch, policy)
        return {"old_values": values}

    def advantages(self, rollout: Rollout, values: Array) -> Array:
        """GAE, as [time, lane]."""
        config, device = self.config, self.context.device
        rewards, terminated, truncated = rollout.rewards, rollout.terminated, rollout.truncated
        if config.normalize_returns:
            ended = terminated | truncated
            rewards = self.reward_scaler(rewards, ended, rollout.valid, self.context.comm)
        # The batch holds no next observation for a step that met a time limit, or for its last.
        next_values = np.roll(values, -1, axis=0)
        places, *states = rollout.bootstrap_states()
        chunks = (to_device(each, device).split(self.layout.chunk_size) for each in states)
        found = [
            self.policy.value_with(ForwardContext(*each)) for each in zip(*chunks, strict=True)
        ]
        next_values[places] = torch.cat(found).cpu().numpy()
        return generalized_advantages(
            rewards, values, next_values, terminated, truncated, config.gamma, config.gae_lambda
        )

    def learn(self, batch: Batch, rows: Tensor, progress: float) -> Metrics:
        """Learn from some `rows` of observations, actions, advantages and returns."""
        return self.run_epochs(batch, rows, progress, **self.settings(progress))

    def run_epochs(self, batch: Batch, rows: Tensor, progress: float, **settings: float) -> Metrics:
        """Step `updater` through shuffled minibatches."""
        minibatches, share = self.draw_minibatches(rows)
        lr = scheduled(self.config.lr, self.config.schedule, progress)
        settings |= self.components.settings(progress)
        may_pool = not self._has_users_code
        return self.updater.descend(batch, minibatches, lr, share, settings, may_pool) | {"lr": lr}

    def settings(self, progress: float) -> dict[str, float]:
        """The numbers that `loss` is given. They may change without its being compiled again."""
        return {}

    def entropy_weight(self, progress: float) -> float:
        config = self.config
        # A continuous action's entropy has no bound, so a large early bonus would only widen it.
        is_continuous = any(isinstance(each, Gaussian | Beta) for each in self.policy.modules())
        early = 0.0 if is_continuous else config.early_entropy_coef * max(1 - progress, 0) ** 4
        return scheduled(config.entropy_coef, config.entropy_schedule, progress) + early

    def forward(self, batch: Batch) -> Batch:
        """The outputs that `loss` is given."""
        return self.policy.outputs(batch["observations"], batch.get("hidden_states"))

    def loss(self, outputs: Batch, batch: Batch, settings: Batch) -> Batch:
        """Named terms for each sample of a minibatch. "loss" is minimised, and all are logged."""
        raise NotImplementedError(f"{type(self).__name__} has no `loss`, and gave no other.")

    def with_watched_terms(self, terms: Batch, outputs: Batch, batch: Batch) -> Batch:
        """Adds those that `learn` steers by, which a subclass's `loss` may have left out."""
        return terms

    def make_updater(
        self,
        parameters: Iterable[Tensor],
        loss: Loss | None = None,
        max_grad_norm: float | None = None,
        optimizer: Optimizer | None = None,
    ) -> Updater:
        """It minimises `self.loss`, or else the given function, with the components' terms."""
        losses, context = self.config.joinable_losses, self.context
        parameters = dict.fromkeys([*parameters, *self.joined_parameters(losses)])
        if not loss or self.components.joining(losses):
            loss = partial(self._objective, loss)
        optimizer = optimizer or Adam(eps=self.config.adam_eps)
        machinery = (context.comm, context.compiler, self.layout.chunk_size)
        return Updater(self.policy, parameters, loss, optimizer, *machinery, max_grad_norm)

    def draw_minibatches(self, rows: Tensor) -> tuple[Tensor, float]:
        """Minibatch indices for all epochs, [n, size], and this rank's weight in each gradient."""
        config, context = self.config, self.context
        own, total = self.sample_counts(rows)
        count = config.minibatch_count(copies=1 + len(self.components.having("augment")))
        rng = np.random.default_rng(derive_seed(context.seed, context.comm.rank, self.iteration))
        return self.layout.shuffle(rows, own, count, config.epochs, rng), own / total

    def sample_counts(self, rows: Tensor) -> tuple[int, int]:
        """On this rank and on all. Padding counts, so that minibatches keep their compiled size."""
        copies = 1 + len(self.components.having("augment"))
        total = copies * self.lanes_per_env * self.config.batch_size
        return total // self.context.num_envs * len(self.context.env_indices), total

    def pooled_count(self, rows: Tensor) -> int:
        return max(int(self.context.comm.sum(np.array([len(rows)]))[0]), 1)

    def _keep_exploring(self, progress: float) -> None:
        self.holding.schedule(progress)
        if (least := self.config.early_std * (1 - progress)) > 0:
            for head in self.policy.modules():
                if isinstance(head, Gaussian) and head.log_std.requires_grad:
                    head.log_std.detach().clamp_(min=math.log(least))

    def _objective(
        self, loss: Loss | None, policy: ActorCritic, batch: Batch, settings: Batch
    ) -> Batch:
        outputs, losses = self.forward(batch), self.config.joinable_losses
        terms = loss(policy, batch, settings) if loss else self.loss(outputs, batch, settings)
        if self._has_users_code and not loss:
            check_terms(f"{type(self).__name__}.loss", terms, (len(batch["actions"]),))
        terms = self.with_watched_terms(terms, outputs, batch)
        terms = self.components.add_terms(losses, terms, outputs, batch, settings)
        return weighted_means(terms, batch.get("padding_weights"))

    def _update_normalizers(self, batch: Batch, copies: list[Batch], rows: Tensor) -> None:
        if not self.config.normalize_observations:
            return
        sources = zip(self.components.having("augment"), copies, strict=True)
        batches = [batch, *(batch | each for by, each in sources if by.normalizer_sees_copies)]
        parts = [each["observations"] for each in batches]
        parts = [each[rows] if len(rows) < len(each) else each for each in parts]
        seen = torch.cat(parts) if len(parts) > 1 else parts[0]
        limit = (self.config.freeze_normalizer_after or math.inf) * len(parts) * self.lanes_per_env
        for layers in filter(None, (self.policy.input, self.policy.value_input)):
            for normalizer, samples in normalizers(layers, seen):
                if normalizer.moments.count < limit:
                    normalizer.update(samples, self.context.comm, self.config.smallest_std)
