"""What goes to Weights & Biases."""

from dataclasses import dataclass, field
from typing import Literal

from ...contracts import (
    Count,
    CountOrZero,
    Section,
)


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
    """`auto` is online when logged in and the server answers, and offline otherwise."""
    project: str = "drillbook"
    """The project that the run appears in."""
    entity: str | None = None
    """The user or team, by default that of the login."""
    group: str | None = None
    """Runs of one group are shown together."""
    tags: list[str] = field(default_factory=list)
    """Labels to filter by."""
    video: VideoConfig = field(default_factory=VideoConfig)
    """Videos of episodes during the run."""

    @property
    def wants_videos(self) -> bool:
        return self.video.every > 0 and self.mode != "disabled"
