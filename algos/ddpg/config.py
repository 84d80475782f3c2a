"""DDPG's config."""

from dataclasses import dataclass, field

from ...contracts import NonNegative, Positive, Section
from ..actor_critic.config import ActorCriticConfig
from ..sizes import Networks


@dataclass(frozen=True, kw_only=True)
class NoiseConfig(Section):
    normal: NonNegative = 0.1
    """The σ of independent noise on each action, whose bounds count as ±1."""
    ou: NonNegative = 0.0
    """The σ of Ornstein-Uhlenbeck noise, which starts each episode at 0."""
    ou_theta: NonNegative = 0.15
    """How quickly that returns to 0."""
    ou_dt: Positive = 0.01
    """The time that a step takes for it."""
    parameter: NonNegative = 0.0
    """Noise on the actor's weights, drawn for each episode, is kept at this effect on actions."""


@dataclass(frozen=True, kw_only=True)
class DDPGConfig(ActorCriticConfig):
    critics: Networks = 1
    """How many critics there are. A target takes the least of their values."""
    target_noise: NonNegative = 0.0
    """The σ of the noise on the next action in a target."""
    target_noise_clip: Positive = 0.5
    """The bound on that noise."""
    saturation_penalty: NonNegative = 0.0
    """The weight of a loss that keeps the actor out of its tanh's flat ends."""
    noise: NoiseConfig = field(default_factory=NoiseConfig)
    """Exploration. The kinds add up, and 0 turns one off."""
