"""What the learners with an actor and critics share."""

import logging
from abc import abstractmethod
from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from ...contracts import Metrics, State
from ..algorithm import Context
from ..backend.updater import Batch
from ..components.demonstrations import as_replay
from ..components.value_disagreement import Ensemble
from ..data.collector import Collector
from ..data.demonstrations import checksums
from ..data.replay import Indices, Replay
from ..data.transitions import Transitions
from ..off_policy import OffPolicy
from .config import ActorCriticConfig
from .policy import ContinuousPolicy

log = logging.getLogger(__name__)


class OffPolicyActorCritic(OffPolicy):
    """In a draw, the samples from demonstrations stand behind all the learner's own."""

    config: ActorCriticConfig
    policy: ContinuousPolicy

    def __init__(self, config: ActorCriticConfig, context: Context) -> None:
        super().__init__(config, context)
        self.demonstrations: Replay | None = None
        self._checksums: dict[str, int] = {}
        shown = config.demonstrations
        self._shown = self.part_of(shown.batch_size) if shown.file else 0
        self._ensemble = Ensemble(self, config.vds) if config.vds.members else None

    @abstractmethod
    def targets(self, batch: Batch, settings: Batch) -> Tensor:
        """What the critics learn."""

    def errors(self, batch: Batch, settings: Batch) -> Tensor:
        values = self.policy.values(self.policy.input(batch["observations"]), batch["actions"])
        return (values - self.targets(batch, settings)).abs().mean(0)

    def settings(self) -> dict[str, float]:
        config, settings = self.config, super().settings()
        if self._shown:
            settings["cloning_weight"] = config.demonstrations.weight
        optional = {
            "weight_decay": config.weight_decay,
            "action_penalty": config.action_penalty,
            "q_filter": float(config.demonstrations.q_filter),
        }
        return settings | {key: value for key, value in optional.items() if value}

    def gather(self, collector: Collector, progress: float) -> None:
        is_first = not self.steps
        if self._ensemble:
            self._ensemble.choose_goals_for(collector)
        super().gather(collector, progress)
        if self._shown and not self.demonstrations:
            self._read_demonstrations(is_first and self.config.normalize_observations)

    def observe(self, seen: Transitions) -> None:
        if not self.config.vds.freeze_policy:
            super().observe(seen)

    def learn(self, updates: int, progress: float) -> Metrics:
        metrics = self._ensemble.learn(progress) if self._ensemble else {}
        if self.config.vds.freeze_policy:
            return metrics
        return metrics | super().learn(updates, progress)

    def draw(self, count: int, rng: np.random.Generator, progress: float) -> tuple[Batch, Indices]:
        own, at = super().draw(count, rng, progress)
        if not self.demonstrations:
            return own, at
        places = self.demonstrations.draw(count * self._shown, rng)
        shown = self.as_batch(self.transitions(self.demonstrations, places, rng), rng)
        ones = torch.ones_like(shown["rewards"])
        own["demonstrated"] = torch.zeros_like(own["rewards"])
        shown |= {"demonstrated": ones * (1 + self.size / self._shown), "weights": ones}
        return {name: torch.cat([column, shown[name]]) for name, column in own.items()}, at

    def minibatches(self, rows: int) -> Tensor:
        count = rows // (self.size + self._shown)
        own = super().minibatches(count * self.size)
        shown = torch.arange(own.numel(), rows, device=own.device).view(count, self._shown)
        return torch.cat([own, shown], 1)

    def descend(self, data: Batch, progress: float) -> Metrics:
        if self.config.normalize_returns:
            with torch.no_grad():
                targets = self.targets(data, self.setting_tensors())
            for each in (self.policy, self.networks.target):
                each.update_returns(targets, self.context.comm, self.config.pop_art)
        return super().descend(data, progress)

    def state_dict(self) -> State:
        ensemble = {"ensemble": self._ensemble.updater.state_dict()} if self._ensemble else {}
        return super().state_dict() | ensemble | {"demonstrations": self._checksums}

    def load_state_dict(self, state: State) -> None:
        super().load_state_dict(state)
        self._checksums = state["demonstrations"]
        if self._ensemble:
            self._ensemble.updater.load_state_dict(state["ensemble"])

    def env_states(self) -> dict[int, State]:
        states = super().env_states()
        for index, goals in self._ensemble.chosen.items() if self._ensemble else ():
            states[index]["chosen_goals"] = np.array(goals)
        return states

    def load_env_states(self, states: Mapping[int, State]) -> None:
        super().load_env_states(states)
        for index, goals in self._ensemble.chosen.items() if self._ensemble else ():
            goals.extend(states[index].get("chosen_goals", ()))  # A new env has none.

    def _read_demonstrations(self, observe: bool) -> None:
        """Only now is there an env to ask for rewards. Other hosts need not have the file."""
        comm, spaces = self.context.comm, self.context.spaces
        episodes = comm.broadcast(self.config.read_demonstrations(spaces) if comm.rank == 0 else [])
        before, self._checksums = self._checksums, checksums(episodes)
        changed = [name for name, each in before.items() if self._checksums[name] != each]
        if comm.rank == 0 and changed:
            log.warning(
                "%s holds other demonstrations than the run has learned from: its %s differ.",
                *(self.config.demonstrations.file, " and ".join(changed)),
            )
        self.demonstrations = replay = as_replay(episodes, self.policy, self.hindsight)
        if observe:
            own = replay.usable_steps().only(np.s_[comm.rank :: comm.size])
            self.observe(self.transitions(replay, own, self.rng("demonstrations")))
