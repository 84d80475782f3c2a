"""What off-policy learners share: gather steps, draw minibatches from replay, update in turns."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..contracts import Array, Metrics, State, derive_seed
from .algorithm import Algorithm, Context
from .backend.compiler import Action, Stage, run_in_turns
from .backend.flat import flatten_parameters
from .backend.optimizers import Adam, Optimizer
from .backend.transfer import to_device
from .backend.updater import Batch, Loss, Updater
from .config import scheduled
from .data.circular_buffer import CircularBuffer
from .data.collector import Collector
from .data.hindsight import Hindsight
from .data.priorities import Priorities
from .data.replay import Indices, Replay
from .data.spreading import spread
from .data.transitions import Transitions, transitions
from .functional.bellman import WithTarget
from .networks.normalizers import pooled_mean
from .q_learning.config import OffPolicyConfig
from .q_learning.exploration import Explorer
from .q_learning.policy import ReplayPolicy
from .spaces import storage_dtype

_DRAW_BYTES = 2**24  # Of the observations that are drawn at once.
_DRAW_ROWS = 2**16
_CHUNK = 8192


@dataclass(frozen=True)
class Trainer:
    """An updater that takes a step on every `every`th minibatch."""

    updater: Updater
    lr: float
    every: int


class OffPolicy(Algorithm):
    """A subclass calls `add_trainer` for each of its losses, and writes `errors`."""

    config: OffPolicyConfig
    policy: ReplayPolicy

    def __init__(self, config: OffPolicyConfig, context: Context) -> None:
        super().__init__(config, context)
        self.networks: WithTarget[Any] = WithTarget(self.policy)
        self.explorer = Explorer(self.policy)
        self.trainers: dict[str, Trainer] = {}
        # The flat weights of each target network, and of the one that it follows.
        self._followers: list[tuple[Tensor, Tensor]] = []
        self.hindsight: Hindsight | None = None

        self.share = len(context.env_indices) / context.num_envs
        self.size = self.part_of(config.batch_size)
        space = context.spaces.observation
        row_bytes = storage_dtype(space).itemsize * math.prod(space.shape or ())
        self._rows_per_draw = min(_DRAW_BYTES // row_bytes, _DRAW_ROWS)
        self._moving_targets = Stage(self._move_targets, context.compiler)
        self.start_afresh(context.seed)

    @abstractmethod
    def errors(self, batch: Batch, settings: Batch) -> Tensor:
        """How far each sample's value is from its target, for prioritised replay."""

    def noise_columns(self, rng: np.random.Generator, count: int) -> dict[str, Array]:
        """The random numbers that the losses need, a row for each sample."""
        return {}

    def settings(self) -> dict[str, float]:
        """The numbers that the losses need."""
        bounds = self.config.return_bounds
        return {"least_return": bounds[0], "greatest_return": bounds[1]} if bounds else {}

    def add_trainer(
        self,
        name: str,
        network: nn.Module,
        parameters: Iterable[Tensor],
        loss: Loss,
        lr: float,
        every: int = 1,
        target: nn.Module | None = None,
    ) -> None:
        """They step in the order they are added. `target` follows the trained parameters."""
        updater = self.make_updater(network, parameters, loss)
        self.trainers[name] = Trainer(updater, lr, every)
        if target is not None:
            self._followers.append((flatten_parameters([*target.parameters()]), updater.weights))

    def make_updater(
        self, network: nn.Module, parameters: Iterable[Tensor], loss: Loss, chunk: int = _CHUNK
    ) -> Updater:
        machinery = (self.make_optimizer(), self.context.comm, self.context.compiler, chunk)
        return Updater(network, parameters, loss, *machinery, self.config.max_grad_norm)

    def make_optimizer(self) -> Optimizer:
        return Adam(eps=self.config.adam_eps)

    def minibatches_per_draw(self, updates: int, batch_size: int) -> int:
        """Draws are of one size, since compiled code holds for one shape."""
        most = max(self._rows_per_draw // batch_size, 1)
        return max(n for n in range(1, min(updates, most) + 1) if updates % n == 0)

    def part_of(self, samples: int) -> int:
        """This rank's part of some samples, which goes by its envs."""
        return math.ceil(samples * len(self.context.env_indices) / self.context.num_envs)

    def start_afresh(self, seed: int) -> None:
        """Forget all but the policy's weights. Compiled updates are kept."""
        config, context = self.config, self.context
        self.seed, self.steps, self.updates = seed, 0, 0
        self.replay = Replay(
            config.replay,
            context.spaces.observation,
            self.policy.action_layout,
            context.env_indices,
            capacity=config.replay.size // context.num_envs,
            whole_episodes=config.her.enabled,
        )
        exponent = config.replay.priority
        self.priorities = Priorities(self.replay, exponent) if exponent else None
        for trainer in self.trainers.values():
            zeros = [each * 0 for each in trainer.updater.state_dict()["optimizer"]]
            trainer.updater.load_state_dict({"steps": 0, "optimizer": zeros})

    def iterate(self, collector: Collector, progress: float) -> Metrics:
        config, comm = self.config, self.context.comm
        if not self.steps:  # Only now, because `init_from` changes the weights after `__init__`.
            self.networks.target.load_state_dict(self.policy.state_dict())
        self.gather(collector, progress)
        metrics = {"epsilon": self.explorer.epsilon} if config.epsilon_decay else {}
        ready = comm.sum(np.array([float(self.replay.has_steps())]))[0] == comm.size
        if ready and self.steps >= config.warmup_steps:
            metrics |= self.learn(config.updates_per_iteration, progress)
        return {**metrics, "updates": self.updates}

    def gather(self, collector: Collector, progress: float) -> None:
        config = self.config
        if config.her.enabled and not self.hindsight:
            self.hindsight = Hindsight(config.her, collector.envs)
            collector.keep_info(config.her.info_keys)
        falling = max(1 - progress / config.epsilon_decay, 0) if config.epsilon_decay else 0
        falling = 1 if self.steps < config.warmup_steps else falling
        self.explorer.epsilon = config.epsilon + (config.first_epsilon - config.epsilon) * falling
        length = config.collect_steps // self.context.num_envs
        fresh = self.replay.add(collector.collect(self.explorer, length))
        is_frozen = self.steps >= (config.freeze_normalizer_after or math.inf)
        self.steps += config.collect_steps
        if self.hindsight and self.context.comm.rank == 0:
            self.hindsight.check_rewards(self.replay, fresh, has_learned=self.updates > 0)
        if self.priorities:
            self.priorities.add(fresh)
        if config.normalize_observations and not is_frozen:
            self.observe(self.transitions(self.replay, fresh, self.rng("fresh")))

    def observe(self, seen: Transitions) -> None:
        """Move the statistics of the observations."""
        observations = to_device(seen.observations, self.context.device)
        self.policy.update_normalizers(observations, self.context.comm, self.config.smallest_std)

    def learn(self, updates: int, progress: float) -> Metrics:
        count = self.minibatches_per_draw(updates, self.config.batch_size)
        rng, measured = self.rng("minibatches"), []
        for _ in range(updates // count):
            data, at = self.draw(count, rng, progress)
            measured.append(self.descend(data, progress))
            if self.priorities:
                self.priorities.update(at, self._errors_of(data)[: len(at.times)])
        names = {name: None for each in measured for name in each}
        means = {k: float(np.mean([each[k] for each in measured if k in each])) for k in names}
        return {**means, "lr": scheduled(self.config.lr, self.config.schedule, progress)}

    def draw(self, count: int, rng: np.random.Generator, progress: float) -> tuple[Batch, Indices]:
        """`count` minibatches, one after the other, and where in replay they are from."""
        rows, columns = count * self.size, {}
        if self.priorities:
            at, odds = self.priorities.draw(rows, rng)
            start = self.config.replay.correction
            weights = odds ** -(start + (1 - start) * min(progress, 1))
            columns["weights"] = np.float32(weights / pooled_mean(weights, self.context.comm))
        elif self.hindsight:
            at = self.hindsight.draw(self.replay, rows, rng)
        else:
            at = self.replay.draw(rows, rng)
        return self.as_batch(self.transitions(self.replay, at, rng), rng, **columns), at

    def transitions(self, replay: Replay, at: Indices, rng: np.random.Generator) -> Transitions:
        relabel = partial(self.hindsight.relabel, rng) if self.hindsight else None
        return transitions(replay, at, self.config.gamma, self.config.n_step, relabel)

    def as_batch(self, drawn: Transitions, rng: np.random.Generator, **more: Any) -> Batch:
        columns = {
            "observations": drawn.observations,
            "actions": drawn.actions,
            "rewards": drawn.rewards * self.config.reward_scale,
            "discounts": drawn.discounts,
            "next_observations": drawn.next_observations,
            **self.noise_columns(rng, len(drawn.rewards)),
            **more,
        }
        return {name: to_device(each, self.context.device) for name, each in columns.items()}

    def minibatches(self, rows: int) -> Tensor:
        """The indices of each minibatch in a draw of so many rows."""
        return torch.arange(rows, device=self.context.device).view(-1, self.size)

    def descend(self, data: Batch, progress: float) -> Metrics:
        """Take the trainers' steps on each minibatch of `data`, and move the targets."""
        config, settings = self.config, self.settings()
        minibatches, first = self.minibatches(len(data["rewards"])), self.updates + 1
        turns: dict[str, tuple[int, list[Action]]] = {}
        for name, trainer in self.trainers.items():
            if len(own := minibatches[-first % trainer.every :: trainer.every]):
                lr = scheduled(trainer.lr, config.schedule, progress)
                step = trainer.updater.prepare(data, own, lr, self.share, settings)
                turns[name] = trainer.every, step
        self.updates += len(minibatches)
        moving = (config.target_every, [self._moving_targets])
        run_in_turns([*turns.values(), moving], range(first, self.updates + 1))
        return {
            f"{name}_{key}" if key in ("loss", "grad_norm") else key: value
            for name in turns
            for key, value in self.trainers[name].updater.metrics().items()
        }

    def _move_targets(self) -> None:
        for target, online in self._followers:
            target.lerp_(online, self.config.tau)

    def rng(self, purpose: str) -> np.random.Generator:
        """This rank's generator for this iteration."""
        return np.random.default_rng(
            derive_seed(self.seed, purpose, self.context.comm.rank, self.steps)
        )

    def setting_tensors(self) -> Batch:
        return {k: torch.tensor(v, device=self.context.device) for k, v in self.settings().items()}

    @torch.no_grad()
    def _errors_of(self, data: Batch) -> Array:
        return self.errors(data, self.setting_tensors()).numpy(force=True)

    def state_dict(self) -> State:
        return {
            "steps": self.steps,
            "updates": self.updates,
            "target": dict(self.networks.target.state_dict()),
            "trainers": {name: each.updater.state_dict() for name, each in self.trainers.items()},
            "info_shapes": self.replay.info_shapes,
        }

    def load_state_dict(self, state: State) -> None:
        self.steps, self.updates = state["steps"], state["updates"]
        self.networks.target.load_state_dict(state["target"])
        for name, trainer in self.trainers.items():
            trainer.updater.load_state_dict(state["trainers"][name])
        self.replay.clear(state["info_shapes"])

    def env_states(self) -> dict[int, State]:
        priorities = self.priorities.env_states() if self.priorities else {}
        return {i: state | priorities.get(i, {}) for i, state in self.replay.env_states().items()}

    def load_env_states(self, states: Mapping[int, State]) -> None:
        self.replay.load_env_states(states)
        if self.priorities:
            self.priorities.load_env_states(states)

    def spread_env_states(
        self, states: Mapping[int, State], fill: Callable[[Sequence[CircularBuffer]], None]
    ) -> None:
        dealt = spread(states, fill, self.replay, self.config.replay.size, self.context.num_envs)
        self.load_env_states({index: states.get(index, {}) | own for index, own in dealt})
