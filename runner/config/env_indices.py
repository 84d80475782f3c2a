"""Numbers the envs that may be alive at once: training's, then evaluation's, then the video's."""

from .schema import RunConfig


def evaluation_indices(config: RunConfig) -> range:
    """One for each of the first ranks, which have episodes to play on an env of their own.

    A final evaluation alone needs none, but takes those that the lists of `per_env` provide for.
    """
    count = min(config.launcher.ranks, config.eval.episodes)
    has_lists = any(isinstance(each, list) for each in config.env.per_env.values())
    last = config.num_envs + count - 1 + config.wandb.wants_videos
    is_wanted = config.eval.every or (
        config.eval.final and has_lists and config.env.has_values_for(last)
    )
    has_own_envs = is_wanted and not config.eval.on_training_env
    return range(config.num_envs, config.num_envs + count if has_own_envs else config.num_envs)


def indices_to_evaluate_on(config: RunConfig) -> range:
    """Without indices of its own, the evaluation takes the address of a closed training env."""
    if own := evaluation_indices(config):
        return own
    if config.env.per_env:
        return range(1)
    count = min(config.launcher.ranks, config.eval.episodes)
    return range(config.num_envs, config.num_envs + count)


def video_index(config: RunConfig) -> int:
    return evaluation_indices(config).stop


def check_per_env(config: RunConfig) -> None:
    config.env.check_per_env(
        {
            "training": config.num_envs,
            "evaluation": len(evaluation_indices(config)),
            "videos": int(config.wandb.wants_videos),
        }
    )
