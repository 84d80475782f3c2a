"""Numbers the envs that may be alive at once: training's, then evaluation's, then the video's."""

from .schema import RunConfig


def evaluation_indices(config: RunConfig) -> range:
    """One for each of the first ranks, which have episodes to play on an env of their own."""
    has_own_envs = config.eval.enabled and not config.eval.on_training_env
    count = min(config.launcher.ranks, config.eval.episodes) if has_own_envs else 0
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
