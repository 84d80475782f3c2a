"""Tells from an env's config alone whether its observations are known to be stacks of frames."""

from ..contracts import keys_of
from .config import EnvConfig

_USUAL = 4
_FRAME_STACKS = {"FrameStack": "frames", "FrameStackObservation": "stack_size"}
_KEEP_OBSERVATIONS = {
    *("ClipAction", "ClipReward", "FallPenalty", "NormalizeReward", "RecordEpisodeStatistics"),
    *("RescaleAction", "ScaleReward", "StickyAction", "TimeLimit", "TransformReward"),
}


def stacked_frames(config: EnvConfig) -> int:
    """1 unless each step is known to move a stack on by one frame."""
    for wrapper in map(keys_of, reversed(config.wrappers)):
        name = _known_name(str(wrapper.get("_target_")))
        if name in _FRAME_STACKS:
            return _count(wrapper.get(_FRAME_STACKS[name], _USUAL))
        if name not in _KEEP_OBSERVATIONS:
            return 1
    if config.library == "atari":
        return _count(config.kwargs.get("frame_stack", _USUAL))
    # EnvPool's Atari games. Its other envs of this version observe no images.
    if config.library == "envpool" and config.label.endswith("-v5"):
        return _count(config.kwargs.get("stack_num", _USUAL))
    return 1


def _known_name(target: str) -> str | None:
    """That of a wrapper of ours or of Gymnasium's."""
    module, _, name = target.replace(":", ".").rpartition(".")
    return name if module.partition(".")[0] in ("", "drillbook", "gymnasium") else None


def _count(value: object) -> int:
    """Whatever is no count is the env's to refuse."""
    return value if isinstance(value, int) else 1
