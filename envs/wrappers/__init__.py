"""The wrappers that a config may name without an import path. Importing this loads none of them."""

_MODULES = {
    f"{__name__}.observations": (
        *("DropKeys", "FrameStack", "History", "ObservationNoise", "SelectFeatures"),
    ),
    f"{__name__}.masks": ("ActionMask",),
    f"{__name__}.sequences": ("PadSequences",),
    f"{__name__}.rewards": ("AddReturn", "FallPenalty", "ScaleReward"),
    "gymnasium.wrappers": (
        *("ClipAction", "ClipReward", "FilterObservation", "FlattenObservation"),
        *("RepeatAction", "TimeAwareObservation", "TimeLimit"),
    ),
}
SHORT_NAMES = {name: f"{module}:{name}" for module, names in _MODULES.items() for name in names}
