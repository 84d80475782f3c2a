"""The section for several agents. Nothing here imports torch."""

from dataclasses import dataclass

from ...contracts import Fraction, NonNegative, Section


@dataclass(frozen=True, kw_only=True)
class AgentsConfig(Section):
    shared_actor: bool = True
    """All agents have one policy, or else each its own."""
    shared_critic: bool = True
    """All agents have one value function, or else each its own."""
    central_critic: bool = False
    """The value function sees the env's global state too, or else what all agents observe."""
    valid_coef: NonNegative = 0.0
    """The weight of a loss by which the logits predict which actions are allowed."""
    blocking_coef: NonNegative = 0.0
    """The weight of a loss by which the policy predicts whether it is in another agent's way."""
    cloning: Fraction = 0.0
    """The chance that an iteration imitates the env's planner."""
