"""The off-policy core: collect steps, sample minibatches from replay, and learn from them."""

import copy
import math
from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..contracts import Array, Metrics, RunError, State, derive_seed
from .algorithm import Algorithm, Context
from .backend.optimizers import Adam, Optimizer
from .backend.transfer import to_device
from .backend.updater import Batch, Loss, Updater
from .component import Component, check_terms
from .config import scheduled
from .data.circular_buffer import CircularBuffer
from .data.collector import Collector
from .data.diagnostics import q_against_returns, saturated_actions
from .data.held_noise import NoiseHolding
from .data.hindsight import HindsightSampler
from .data.priorities import PrioritizedSampler
from .data.replay import Indices, Replay
from .data.reward_scaler import ReturnScale
from .data.sampler import Sampler
from .data.spreading import spread
from .q_learning.config import OffPolicyConfig
from .q_learning.exploration import Explorer
from .q_learning.policy import ReplayPolicy
from .q_learning.trainer import Trainer, equal_draws, mean_metrics, with_rows
from .spaces import storage_dtype

_DRAW_BYTES = 2**24  # Of the observations that are drawn at once.
_DRAW_ROWS = 2**16
_CHUNK = 8192


class OffPolicy(Algorithm):
    """A subclass writes `q_values`, `targets` and `critic_loss`, and names what they train.

    A draw is a batch of several minibatches, one after the other, which is sampled at once.
    """

    config: OffPolicyConfig
    policy: ReplayPolicy
    transient = ("replay", "sampler", "sampling_rng", "is_learning")

    def __init__(self, config: OffPolicyConfig, context: Context) -> None:
        super().__init__(config, context)
        self.target = copy.deepcopy(self.policy).requires_grad_(False)
        self.explorer = Explorer(self.policy)
        self.replay = Replay(
            config.replay,
            context.spaces.observation,
            self.policy.action_layout,
            context.env_indices,
            capacity=config.replay.size // context.num_envs,
            whole_episodes=config.her.enabled,
        )
        self.info_shapes = self.replay.info_shapes
        self.sampler = self.sampler_for(self.replay)
        if config.replay.priority:
            self.sampler = PrioritizedSampler(self.sampler, config.replay, context.comm)
        self.holding = NoiseHolding(config.held_noise)
        self.return_scale = ReturnScale(len(context.env_indices), config.gamma)
        self.trainer = Trainer(config, context.compiler, self.share)
        self.minibatch_size = self.part_of(config.batch_size)
        self.seed, self.steps = context.seed, 0
        self.sampling_rng = self.rng("minibatches")
        # Whether the warm-up is over and every rank has steps to sample.
        self.is_learning = False
        # Whether only components learn, while the policy and its normaliser stay as they are.
        self.is_frozen = False
        self.set_up_components(*self.built_in_components())
        self.add_losses()

    @classmethod
    def critic_outputs(cls, config: Any) -> int | None:
        """How many numbers each critic gives, such as quantiles, if not one Q-value."""
        return None

    @abstractmethod
    def add_losses(self) -> None:
        """Call `add_loss` for each loss, in the order of their steps on a minibatch."""

    @abstractmethod
    def q_values(self, features: Tensor, actions: Tensor) -> Tensor:
        """Q(s, a), [critics, n]."""

    @abstractmethod
    def targets(self, batch: Batch) -> Tensor:
        """The Bellman targets, [n]."""

    @abstractmethod
    def critic_loss(self, outputs: Batch, batch: Batch, settings: Batch) -> Batch:
        """Named means: "loss" is minimised, and all are logged."""

    def critic_forward(self, batch: Batch) -> Batch:
        """The forward pass for `critic_loss`, and for the terms that join it."""
        with torch.no_grad():
            targets = self.targets(batch)
        features = self.policy.input(batch["observations"])
        values = self.q_values(features, batch["actions"])
        if values.ndim == 2 and targets.shape != values.shape[1:]:  # Others would broadcast.
            raise RunError(
                f"{type(self).__name__}.targets must return a tensor of the shape "
                f"{[*values.shape[1:]]}, and returned {[*targets.shape]}."
            )
        return {"features": features, "values": values, "targets": targets}

    def td_errors(self, outputs: Batch) -> Tensor:
        """Their sizes, [n], which become the priorities of prioritised replay."""
        return (outputs["values"] - outputs["targets"]).abs().mean(0)

    def noise_columns(self, rng: np.random.Generator, count: int) -> dict[str, Array]:
        """The random numbers that the losses need, a row for each sample."""
        return {}

    def settings(self, progress: float) -> Mapping[str, float]:
        """Numbers for the losses that change over training."""
        return {}

    def built_in_components(self) -> list[Component]:
        """Those that the config's own keys ask for."""
        return []

    def sampler_for(self, replay: Replay) -> Sampler:
        config, envs = self.config, self.context.envs
        uniform = Sampler(replay, config.gamma, config.n_step)
        if not config.her.enabled:
            return uniform
        return HindsightSampler(uniform, config.her, envs, lambda: self.trainer.updates > 0)

    def make_optimizer(self) -> Optimizer:
        return Adam(eps=self.config.adam_eps)

    def iterate(self, collector: Collector, progress: float) -> Metrics:
        config = self.config
        if not self.steps:  # Only now, because `init_from` changes the weights after `__init__`.
            self.target.load_state_dict(self.policy.state_dict())
        metrics = self.collect(collector, progress)
        if self.is_learning and not self.is_frozen:
            metrics |= self.learn(progress)
        if config.epsilon_decay:
            metrics["epsilon"] = self.explorer.epsilon
        return metrics | {"updates": self.trainer.updates}

    def collect(self, collector: Collector, progress: float) -> Metrics:
        """Add `collect_steps` steps to replay, and show them to the normaliser and components."""
        config, context = self.config, self.context
        self.components.steer(collector)
        collector.keep_info(config.her.info_keys if config.her.enabled else ())
        self.explorer.epsilon = config.epsilon_at(self.steps, progress)
        self.holding.schedule(progress)
        explorer = self.holding.applied_to(self.explorer)
        rollout = collector.collect(explorer, config.collect_steps // context.num_envs)
        self.holding.count(rollout, context.comm)
        if config.normalize_rewards:
            self.return_scale.follow(rollout, context.comm)
        self.sampler.add(fresh := self.replay.add(rollout))
        self.info_shapes = self.replay.info_shapes
        has_fixed_statistics = self.steps >= (config.freeze_normalizer_after or math.inf)
        self.steps += config.collect_steps
        if not has_fixed_statistics:
            self.update_normalizer(self.sampler, fresh, "fresh")
        ready = context.comm.sum(np.array([float(self.replay.has_steps())]))[0] == context.comm.size
        self.is_learning = ready and self.steps >= config.warmup_steps
        metrics = saturated_actions(rollout, context.spaces.action, context.comm)
        if self.trainer.updates:
            metrics |= q_against_returns(self.replay, fresh, config.gamma, self._q_at, context.comm)
        metrics |= self.components.observe_episodes(rollout.endings, context.comm)
        if self.components.having("update"):
            metrics |= self.components.update(rollout.transitions(context.device), progress)
        return metrics

    def learn(self, progress: float) -> Metrics:
        config, measured = self.config, []
        self.sampling_rng = self.rng("minibatches")
        for count in self.draws(config.updates_per_iteration, config.batch_size):
            batch, minibatches, at = self.sample(count, progress)
            measured.append(self.update(batch, minibatches, progress))
            self.sampler.update(at, partial(self._sampled_td_errors, batch, len(at.times)))
        return mean_metrics(measured) | {"lr": scheduled(config.lr, config.schedule, progress)}

    def sample(self, count: int, progress: float) -> tuple[Batch, Tensor, Indices]:
        """A draw of `count` minibatches, their row indices, and where in replay it is from."""
        rows = count * self.minibatch_size
        at, weights = self.sampler.draw(rows, self.sampling_rng, progress)
        batch = self.batch_from(self.sampler, at, self.sampling_rng, weights)
        minibatches = torch.arange(rows, device=self.context.device).view(count, -1)
        for component in self.components.having("augment"):
            batch, minibatches = with_rows(batch, minibatches, component.augment(batch))
        return batch, minibatches, at

    def update(self, batch: Batch, minibatches: Tensor, progress: float) -> Metrics:
        """Step each loss on each minibatch, and move the target networks."""
        settings = {**self.settings(progress), **self.components.settings(progress)}
        return self.trainer.train(batch, minibatches, progress, settings)

    def add_loss(
        self,
        name: str,
        forward: Callable[[Batch], Batch],
        loss: Callable[[Batch, Batch, Batch], Batch],
        parameters: Iterable[Tensor],
        lr: float,
        every: int = 1,
        target: nn.Module | None = None,
    ) -> None:
        """Components' terms for `name` join the loss. `target` follows the `parameters`."""

        def objective(_: nn.Module, batch: Batch, settings: Batch) -> Batch:
            outputs = forward(batch)
            terms = loss(outputs, batch, settings)
            if self._has_users_code:
                check_terms(f"{type(self).__name__}.{name}_loss", terms, ())
            return self.components.add_terms([name], terms, outputs, batch, settings)

        updater = self.make_updater([*parameters, *self.joined_parameters([name])], objective)
        self.trainer.add(name, updater, lr, every, target)

    def make_updater(
        self, parameters: Iterable[Tensor], loss: Loss, chunk: int = _CHUNK
    ) -> Updater:
        machinery = (self.make_optimizer(), self.context.comm, self.context.compiler, chunk)
        return Updater(self.policy, parameters, loss, *machinery, self.config.max_grad_norm)

    def batch_from(
        self,
        sampler: Sampler,
        at: Indices,
        rng: np.random.Generator,
        weights: "Array | None" = None,
    ) -> Batch:
        """Components' rewards are worked out here, since in replay they would go stale."""
        hook = self._component_rewards if self.components.having("rewards") else None
        columns = vars(sampler.transitions(at, rng, hook))
        columns["rewards"] *= self._reward_factor
        columns["weights"] = np.ones(len(at.times), np.float32) if weights is None else weights
        return self._on_device(columns | self.noise_columns(rng, len(at.times)))

    def update_normalizer(self, sampler: Sampler, at: Indices, purpose: str) -> None:
        """It sees the steps as they are sampled, so with hindsight's goals."""
        if self.config.normalize_observations and not self.is_frozen:
            seen = sampler.transitions(at, self.rng(purpose)).observations
            observations = to_device(seen, self.context.device)
            self.policy.update_normalizers(
                observations, self.context.comm, self.config.smallest_std
            )

    def draws(self, updates: int, batch_size: int) -> list[int]:
        """The minibatches in each draw."""
        space = self.context.spaces.observation
        row_bytes = storage_dtype(space).itemsize * math.prod(space.shape or ())
        return equal_draws(updates, min(_DRAW_BYTES // row_bytes, _DRAW_ROWS) // batch_size)

    @property
    def share(self) -> float:
        """This rank's weight in a gradient."""
        return len(self.context.env_indices) / self.context.num_envs

    def part_of(self, samples: int) -> int:
        """This rank's part of some samples, which goes by its envs."""
        return math.ceil(samples * len(self.context.env_indices) / self.context.num_envs)

    def rng(self, purpose: str) -> np.random.Generator:
        """This rank's generator for this iteration."""
        seed = derive_seed(self.seed, purpose, self.context.comm.rank, self.steps)
        return np.random.default_rng(seed)

    def load_state_dict(self, state: State) -> None:
        """Replay takes the layout of the stored steps, which are then read into it."""
        super().load_state_dict(state)
        self.replay.clear(self.info_shapes)

    def env_states(self) -> dict[int, State]:
        stored = self.sampler.env_states()
        return {index: state | stored[index] for index, state in super().env_states().items()}

    def load_env_states(self, states: Mapping[int, State]) -> None:
        super().load_env_states(states)
        self.sampler.load_env_states(states)

    def spread_env_states(
        self, states: Mapping[int, State], fill: Callable[[Sequence[CircularBuffer]], None]
    ) -> None:
        dealt = spread(states, fill, self.replay, self.config.replay.size, self.context.num_envs)
        self.load_env_states({index: states.get(index, {}) | own for index, own in dealt})

    def _component_rewards(self, steps: dict[str, Array]) -> Array:
        return self.components.rewards(self._on_device(steps)).numpy(force=True)

    @torch.no_grad()
    def _q_at(self, at: Indices) -> Array:
        """Of stored steps, in the env's units."""
        began = self.replay.observations(Indices(at.slots, at.times - 1))
        steps = self._on_device({"began": began, "actions": self.replay.rows(at)["action"].copy()})
        values = self.q_values(self.policy.input(steps["began"]), steps["actions"])
        means = values.transpose(0, 1).flatten(1).mean(1)  # Over the critics, and any quantiles.
        return (means / self._reward_factor).numpy(force=True)

    @property
    def _reward_factor(self) -> float:
        return self.config.reward_scale / self.return_scale.size

    @torch.no_grad()
    def _sampled_td_errors(self, batch: Batch, rows: int) -> Array:
        return self.td_errors(self.critic_forward(batch))[:rows].numpy(force=True)

    def _on_device(self, columns: Mapping[str, Array]) -> Batch:
        return {k: to_device(v, self.context.device) for k, v in columns.items()}
