"""Finds settings that are legal and have no effect."""

from collections.abc import Iterator

from ...algos.config import OnPolicyConfig
from ..config.schema import RunConfig
from ..config.trees import is_below

# Keys or sections, and why they do nothing.
Finding = tuple[tuple[str, ...], str]


def why_unused(config: RunConfig, key: str) -> str | None:
    for finder in (_of_budget, _of_outputs, _of_launcher, _of_algo, _of_on_policy):
        for keys, reason in finder(config):
            if is_below(key, keys):
                return reason
    return None


def _of_budget(config: RunConfig) -> Iterator[Finding]:
    unit, amount = config.budget
    if unit != "steps":
        yield ("steps",), f"the budget is {unit}"
    periods = {
        "checkpoint.every": config.checkpoint.every,
        "algo.freeze_normalizer_after": getattr(config.algo, "freeze_normalizer_after", None),
    }
    for key, steps in periods.items():
        if unit == "steps" and (steps or 0) > amount:
            yield (key,), "the run ends sooner"
    if unit == "steps" and config.eval.every > amount:
        yield ("eval.every",), "the run ends sooner, so only the final policy is evaluated"
    if (getattr(config.stop, unit, None) or 0) >= amount:
        yield (f"stop.{unit}",), "the budget ends the run first"


def _of_outputs(config: RunConfig) -> Iterator[Finding]:
    # The rest of `eval` also serves `drillbook eval`.
    if not config.eval.enabled:
        keys = ("eval.episodes", "eval.on_training_env")
        yield keys, "nothing is evaluated in training without eval.every or eval.final"
    if config.eval.every:
        yield ("eval.final",), "eval.every already evaluates the final policy"
    if config.wandb.mode == "disabled":
        names = ("project", "entity", "group", "tags", "video")
        yield tuple(f"wandb.{each}" for each in names), "wandb.mode is disabled"
    if not config.wandb.video.every:
        yield ("wandb.video.episode", "wandb.video.max_steps"), "wandb.video.every is 0"


def _of_launcher(config: RunConfig) -> Iterator[Finding]:
    if config.launcher.ranks == 1:
        keys = ("bind_to", "hostfile", "mpiexec", "mpiexec_args")
        yield tuple(f"launcher.{each}" for each in keys), "a single rank needs no mpiexec"


def _of_algo(config: RunConfig) -> Iterator[Finding]:
    if not getattr(config.algo, "normalize_observations", True):
        keys = ("algo.observation_clip", "algo.smallest_std", "algo.freeze_normalizer_after")
        yield keys, "algo.normalize_observations is false"
    network = getattr(config.algo, "network", None)
    if all(getattr(network, each, None) for each in ("actor", "critic")):
        names = ("hidden", "activation", "layer_norm", "encoder")
        yield tuple(f"algo.network.{each}" for each in names), "the actor and critic are your own"


def _of_on_policy(config: RunConfig) -> Iterator[Finding]:
    if not isinstance(algo := config.algo, OnPolicyConfig):
        return
    if algo.name == "acktr":
        yield ("algo.adam_eps",), "acktr steps with K-FAC"
    # Elsewhere the observation may be a Dict, whose parts meet in an MLP.
    if config.env.family == "atari" and str(algo.network.encoder).startswith("cnn"):
        yield ("algo.network.hidden", "algo.network.activation"), "the encoder is a CNN"
    if algo.network.memory == "none":
        yield ("algo.network.memory_size", "algo.sequence_length"), "algo.network.memory is none"
    for key, distribution in (("levels", "levels"), ("beta_floor", "beta")):
        if algo.actions.distribution != distribution:
            yield (f"algo.actions.{key}",), f"algo.actions.distribution is not {distribution}"
