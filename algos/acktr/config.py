"""ACKTR's config."""

from dataclasses import dataclass

from ...contracts import ConfigError, Count, Fraction, Positive
from ..a2c.config import ActorCriticConfig
from ..networks.cnns import CNNS


@dataclass(frozen=True, kw_only=True)
class ACKTRConfig(ActorCriticConfig):
    batch_size: Count = 640
    """Env steps of one iteration, over all envs and ranks."""
    lr: Positive = 0.25
    """The length of the natural-gradient step, where the trust region allows it."""
    max_kl: Positive = 0.001
    """The bound on sᵀFs for a step s, which is about twice its KL divergence."""
    kl_limit: Positive | None = None
    """A step whose measured KL divergence is above this is shortened, with its momentum."""
    damping: Positive = 0.01
    """Added to the eigenvalues of the Fisher matrix."""
    momentum: Fraction = 0.9
    """The weight of the earlier steps in each one."""
    factor_decay: Fraction = 0.99
    """The weight of the earlier batches in the Kronecker factors."""
    invert_every: Count = 10
    """Iterations between two eigendecompositions of the factors."""
    fisher_stride: Count = 1
    """The factors are estimated on one sample in this many."""

    refuses_memory = "K-FAC has no factors for a layer that is used at each step of a sequence"

    def __post_init__(self) -> None:
        super().__post_init__()
        for key in ("momentum", "factor_decay"):
            if getattr(self, key) == 1:
                raise ConfigError("at 1, nothing new has any weight. Lower it.", f"algo.{key}")
        layers = [key for key in ("noisy", "layer_norm") if getattr(self.network, key)]
        if (cnn := CNNS.get(str(self.network.encoder))) and not cnn.has_plain_layers:
            layers.append("encoder")
        for key in (*layers, *self.network.user_modules):
            raise ConfigError(
                "K-FAC has factors for plain linear and convolutional layers only. "
                "Leave it out, or use a2c.",
                f"algo.network.{key}",
            )
