"""What goes to Weights & Biases."""

from dataclasses import dataclass, field
from typing import Literal

from ...contracts import ConfigError, Count, CountOrZero, Section

# The limits of wandb's client.
NOT_IN_A_PROJECT = "/\\#?%:"
LONGEST_PROJECT, LONGEST_TAG = 128, 64


@dataclass(frozen=True, kw_only=True)
class VideoConfig(Section):
    every: CountOrZero = 0
    """Steps between videos, or 0 for none. Needs the video extra."""
    episode: Literal["evaluation", "training"] = "evaluation"
    """Film the first evaluation episode, or the training episode that the first env is in."""
    max_steps: Count = 500
    """A video ends after this many steps. Training waits while it is made."""


@dataclass(frozen=True, kw_only=True)
class WandbConfig(Section):
    mode: Literal["auto", "online", "offline", "disabled"] = "auto"
    """`auto` follows wandb's own settings. Without a login or a server it logs offline."""
    project: str | None = None
    """The project that the run appears in: by default wandb's own setting, or `drillbook`."""
    entity: str | None = None
    """The user or team, by default wandb's own setting or that of the login."""
    group: str | None = None
    """Runs of one group are shown together."""
    tags: list[str] = field(default_factory=list)
    """Labels to filter by."""
    video: VideoConfig = field(default_factory=VideoConfig)
    """Videos of episodes during the run."""

    def __post_init__(self) -> None:
        # `check` and `diff` leave a reference to an environment variable as it is.
        project = "" if "${" in (self.project or "") else self.project or ""
        if len(project) > LONGEST_PROJECT or set(project) & set(NOT_IN_A_PROJECT):
            raise ConfigError(
                f"wandb takes up to {LONGEST_PROJECT} characters, and none of "
                f"{' '.join(NOT_IN_A_PROJECT)}. A team's name goes in wandb.entity.",
                "wandb.project",
            )
        if any(not 0 < len(tag) <= LONGEST_TAG and "${" not in tag for tag in self.tags):
            raise ConfigError(f"wandb takes tags of 1 to {LONGEST_TAG} characters.", "wandb.tags")

    @property
    def wants_videos(self) -> bool:
        return self.video.every > 0 and self.mode != "disabled"
