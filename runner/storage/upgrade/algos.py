"""What format 2 changed about algorithms."""

from collections.abc import Callable, Iterator
from pathlib import Path

from ....common.images import SMALLEST_IMAGE, has_channels_first
from ....contracts import State, keys_of
from ....envs.tasks.pathfinding import FILE_ARGUMENTS, is_pathfinding


def upgrade_config(document: State, stored_spaces: Callable[[], State | None]) -> None:
    if not (network := our_network(document)):
        return
    algo = document["algo"]
    spaces, starts_trained = stored_spaces(), bool(document.get("init_from"))
    if "replay" in algo:  # The first actions were uniform, also with `init_from`.
        algo.setdefault("epsilon_start", 1.0 if starts_trained else None)
    if starts_trained and not spaces:  # The trained values outranked these.
        network |= dict.fromkeys(network.keys() & {"log_std"})
        algo |= dict.fromkeys(algo.keys() & {"temperature"} if "replay" in algo else ())
    if spaces:
        parts = dict(stored_parts(spaces["observation"]))
        _keep_inputs(algo, parts)
        _keep_replay_layout(document, parts)
        _keep_channel_axes(document["env"], parts)


def our_network(document: State) -> State | None:
    """None for a user's algorithm that is built on neither of our kinds."""
    network = document.get("algo", {}).get("network")
    is_ours = isinstance(network, dict) and {"memory_size", "output_init"} & network.keys()
    return network if is_ours else None


def anchor_paths(document: State, started_in: str) -> None:
    """Data files were stored by their paths from the folder that the run was started in."""
    env = document.get("env", {})
    places = [(document.get("algo", {}).get("demonstrations", {}), "file")]
    if is_pathfinding(env.get("entry_point")):
        sections = (env["kwargs"], env["per_env"], document["eval"]["kwargs"])
        places += [(section, key) for section in sections for key in FILE_ARGUMENTS]

    def anchored(path: str) -> str:
        # A project that has been moved since is still found from its new folder.
        there = Path(started_in, path)
        return str(there.resolve()) if there.is_file() else path

    for section, key in places:
        if paths := section.get(key):
            section[key] = [*map(anchored, paths)] if isinstance(paths, list) else anchored(paths)


def upgrade_state(state: State) -> None:
    learner = state.get("algorithm", {})
    if "trainers" in learner and not isinstance(
        checksum := learner.get("demonstrations", {}), dict
    ):
        learner["demonstrations"] = {} if checksum is None else {"actions": checksum}


def nested(weights: State) -> State:
    """A module's `state_dict` as it is stored among a learner's attributes."""
    tree: State = {}
    for name, tensor in weights.items():
        *modules, last = name.split(".")
        node = tree
        for module in modules:
            node = node.setdefault(module, {})
        node[last] = tensor
    return tree


def _keep_inputs(algo: State, parts: dict[tuple[str, ...], State]) -> None:
    """Only on-policy networks were not shown keys with an underscore, and only at the top."""
    hidden = [path for path in parts if any(key.startswith("_") for key in path)]
    seen = [path for path in hidden if "replay" in algo or not path[0].startswith("_")]
    algo["network"].setdefault("unhidden", ["/".join(path) for path in seen])


def _keep_replay_layout(document: State, parts: dict[tuple[str, ...], State]) -> None:
    """`auto` took any image of four channels for a stack of frames, and no other."""
    algo, env = document["algo"], document["env"]
    if algo.get("replay", {}).get("stacked_frames") != "auto" or "tasks" in algo:
        return
    low = parts.get((), {}).get("low")
    if low is not None and low.ndim == 3 and low.dtype == "uint8":
        channels, *sides = low.shape if has_channels_first(low.shape) else low.shape[::-1]
        is_stack = channels == 4 and min(sides) >= SMALLEST_IMAGE
        algo["replay"]["stacked_frames"] = channels if is_stack else False
    elif "FrameStack" in str(env["wrappers"]):
        algo["replay"]["stacked_frames"] = False


def _keep_channel_axes(env: State, parts: dict[tuple[str, ...], State]) -> None:
    """Networks went by the shape of `FrameStack`'s grids, whichever axis held the frames."""
    if not any("low" in part and part["low"].ndim == 3 for part in parts.values()):
        return
    for place, wrapper in enumerate(map(keys_of, env["wrappers"])):
        if wrapper["_target_"] in ("FrameStack", "drillbook.envs.wrappers.observations:FrameStack"):
            env["wrappers"][place] = wrapper | {"declare_axis": False}


def stored_parts(
    space: State, path: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], State]]:
    if space["kind"] != "dict":
        yield path, space
    for key, part in space.get("parts", ()):
        yield from stored_parts(part, (*path, key))
