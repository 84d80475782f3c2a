"""Where and how a stored policy is played: the run's own evaluation, with overrides on top."""

from collections.abc import Sequence
from dataclasses import replace

from ...contracts import ConfigError
from ..config.compose import Composer
from ..config.env_indices import evaluation_indices
from ..config.folders import config_folders
from ..config.overrides import apply_values, parse_overrides, refuse_sweeps
from ..config.schema import RunConfig
from ..config.trees import is_below, merged
from ..config.validation import validate
from ..config.yaml_files import Tree
from ..training.callbacks.evaluation import evaluation_seeds

# The other sections are not needed, and may refer to secrets that are not set here.
_SECTIONS = ("algo", "env", "eval", "log", "num_envs", "seed")
_FOR_TRAINING_ONLY = (
    *("eval.every", "eval.final", "eval.on_training_env"),
    *("env.family", "env.on_timeout", "env.replay_on_resume"),
)


def for_playback(stored: Tree) -> Tree:
    return {key: stored[key] for key in _SECTIONS}


def playback_config(
    stored: Tree, lines: Sequence[str], is_training: bool = False
) -> tuple[RunConfig, range]:
    """The config, whose `env` is the one to play on, and the episodes' seeds."""
    overrides = parse_overrides(lines)
    refuse_sweeps(overrides)
    tree = for_playback(stored)
    # Merged now, so that a typed `env.kwargs` value outranks a stored `eval.kwargs` one.
    kwargs = merged(tree["env"]["kwargs"], tree["eval"]["kwargs"])
    tree["env"] = tree["env"] | {"kwargs": kwargs, "on_timeout": "fail"}
    tree["eval"] = tree["eval"] | {"kwargs": {}, "on_training_env": False}

    values = []
    for override in overrides:
        key = override.key_or_group
        if key == "env":
            chosen = [str(override.input_line), "use_recipes=false"]
            tree["env"] = Composer(config_folders()).compose(chosen).tree["env"]
        elif is_below(key, ("seed", "log.info")) or (
            key.startswith(("env.", "eval.")) and key not in _FOR_TRAINING_ONLY
        ):
            values.append(override)
        else:
            raise ConfigError(
                "it has no effect on scoring a policy. Set seed, env, env.*, log.info or "
                "eval.episodes, eval.seed, eval.deterministic, eval.max_steps.",
                key,
            )

    typed = validate(apply_values(tree, values))
    # That of the run's own evaluations. A final one alone takes env 0's, once training is over.
    takes_first = typed.eval.final and not (is_training or evaluation_indices(typed))
    index = 0 if takes_first or not typed.env.has_values_for(typed.num_envs) else typed.num_envs
    config = replace(typed, env=typed.evaluation_env.at(index))
    if any(each.key_or_group == "seed" for each in values):
        # It chooses the episodes. The envs keep the run's own, unless that is a reference.
        config = replace(config, seed=stored["seed"]) if type(stored["seed"]) is int else config
        return config, range(typed.seed, typed.seed + config.eval.episodes)
    return config, evaluation_seeds(config)
