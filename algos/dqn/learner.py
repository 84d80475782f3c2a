"""DQN (Mnih et al., 2015, "Human-level control through deep reinforcement learning")."""

from torch import Tensor

from ...contracts import Metrics, Spaces, derive_seed
from ..backend.updater import Batch
from ..data.collector import Collector
from ..functional.bellman import bellman_targets, huber_td_loss
from ..networks.noisy import redraw_noise
from ..off_policy import OffPolicy
from ..q_learning.trainer import mean_metrics
from .config import DQNConfig
from .policy import GreedyPolicy


class DQN(OffPolicy):
    Config = DQNConfig
    config: DQNConfig
    policy: GreedyPolicy
    target: GreedyPolicy

    @classmethod
    def make_policy(cls, config: DQNConfig, spaces: Spaces) -> GreedyPolicy:
        return GreedyPolicy(config, spaces, cls.critic_outputs(config))

    def add_losses(self) -> None:
        self.add_loss(
            "critic",
            self.critic_forward,
            self.critic_loss,
            self.policy.parameters(),
            self.config.lr,
            target=self.target,
        )

    def iterate(self, collector: Collector, progress: float) -> Metrics:
        if not self.config.network.noisy:
            return super().iterate(collector, progress)
        redraw_noise(self.policy, derive_seed(self.seed, "noisy", self.steps))
        metrics = super().iterate(collector, progress)
        redraw_noise(self.policy, None)  # Evaluation takes the mean weights.
        return metrics

    def update(self, batch: Batch, minibatches: Tensor, progress: float) -> Metrics:
        """Noise that lasted for many minibatches would be learned into the mean weights."""
        if not self.config.network.noisy:
            return super().update(batch, minibatches, progress)
        measured = []
        for minibatch in minibatches:
            for name, network in (("noisy update", self.policy), ("noisy target", self.target)):
                redraw_noise(network, derive_seed(self.seed, name, self.trainer.updates))
            measured.append(super().update(batch, minibatch[None], progress))
        return mean_metrics(measured)

    def q_values(self, features: Tensor, actions: Tensor) -> Tensor:
        return self.policy.branches.values_of(self.policy.values(features), actions)[None]

    def targets(self, batch: Batch) -> Tensor:
        """With `double`, the trained network picks the next action (van Hasselt et al., 2016)."""
        config, features = self.config, self.policy.input(batch["next_observations"])
        all_values = self.target.values(features)
        ranked = self.policy.values(features) if config.double else all_values
        greedy = self.policy.greedy(ranked, batch["next_observations"])
        values = self.policy.branches.values_of(all_values, greedy)
        targets = bellman_targets(
            batch["rewards"], batch["discounts"], values, config.return_bounds
        )
        if config.advantage_learning:
            return targets - config.advantage_learning * self._action_gaps(batch)
        return targets

    def _action_gaps(self, batch: Batch) -> Tensor:
        """max Q′(s, ·) − Q′(s, a)."""
        observations, values_of = batch["observations"], self.policy.branches.values_of
        values = self.target.values(self.policy.input(observations))
        best = self.policy.greedy(values, observations)
        return values_of(values, best) - values_of(values, batch["actions"])

    def critic_loss(self, outputs: Batch, batch: Batch, settings: Batch) -> Batch:
        td_errors = outputs["values"][0] - outputs["targets"]
        loss = huber_td_loss(td_errors, batch["weights"], self.config.huber)
        return {"loss": loss, "value": outputs["values"].mean()}
