"""Spaces as the plain data that a checkpoint holds."""

from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple

from ...contracts import Space, State, children_of

_MARKS = ("channels_first",)  # Attributes that our wrappers give a Box.


def space_to_state(space: Space) -> State:
    match space:
        case Box():
            marks = {name: value for name, value in vars(space).items() if name in _MARKS}
            return {"kind": "box", "low": space.low, "high": space.high, **marks}
        case Discrete():
            return {"kind": "discrete", "n": int(space.n), "start": int(space.start)}
        case MultiDiscrete():
            return {"kind": "multi_discrete", "n": space.nvec, "start": space.start}
        case MultiBinary():
            return {"kind": "multi_binary", "n": space.n}
        case Dict():
            return {"kind": "dict", "parts": [[k, space_to_state(v)] for k, v in space.items()]}
        case Tuple():
            parts = children_of(space).items()
            return {"kind": "tuple", "parts": [[k, space_to_state(v)] for k, v in parts]}
    raise TypeError(f"cannot store {space}")


def space_from_state(state: State) -> Space:
    match state["kind"]:
        case "box":
            box = Box(state["low"], state["high"], dtype=state["low"].dtype)
            vars(box).update({name: state[name] for name in _MARKS if name in state})
            return box
        case "discrete":
            return Discrete(state["n"], start=state["start"])
        case "multi_discrete":
            return MultiDiscrete(state["n"], start=state["start"])
        case "dict":
            return Dict([(key, space_from_state(part)) for key, part in state["parts"]])
        case "tuple":
            return Tuple([space_from_state(part) for _, part in state["parts"]])
    return MultiBinary(state["n"])
