"""DQN's config."""

from dataclasses import dataclass
from typing import Annotated

from annotated_types import Ge, Lt

from ...contracts import Count, Fraction, Positive, Spaces
from ..q_learning.config import OffPolicyConfig
from ..sizes import Samples


@dataclass(frozen=True, kw_only=True)
class DQNConfig(OffPolicyConfig):
    batch_size: Samples = 64
    """Samples of one gradient step, over all ranks."""
    collect_steps: Count = 64
    """Env steps of one iteration, over all envs and ranks. Its updates follow them."""
    update_ratio: Positive = 0.25
    """Minibatches for each env step."""
    lr: Positive = 5e-4
    """Adam's learning rate."""
    max_grad_norm: Positive | None = 10.0
    """The bound on the gradient's norm, or null for none."""
    tau: Fraction = 1.0
    """How far the target network moves towards the trained one. 1 copies it."""
    target_every: Count = 250
    """Minibatches between two moves of the target network."""
    epsilon: Fraction = 0.05
    """ε-greedy exploration: the share of actions that are uniform."""
    epsilon_decay: Fraction = 0.1
    """The share of the budget over which that falls from `epsilon_start` to `epsilon`."""
    double: bool = True
    """The trained network picks a target's next action, and the target network values it."""
    dueling: bool = False
    """The last hidden layer is split into a state's value and the actions' advantages."""
    advantage_learning: Annotated[float, Ge(0), Lt(1)] = 0.0
    """α: a target loses α times its action's gap to the best one, which widens the gaps by
    1 ÷ (1 − α) and keeps the best action (Bellemare et al., 2016)."""
    huber: Positive | None = 1.0
    """TD errors beyond this count linearly. With null, all are squared."""

    structural = (*OffPolicyConfig.structural, "dueling")

    def check(self, spaces: Spaces) -> None:
        from ..requirements import check_choices

        instead = "her, her_td3 or her_sac" if self.her.enabled else "ddpg, td3 or sac"
        check_choices(self.name, spaces, instead)
        super().check(spaces)
