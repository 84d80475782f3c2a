"""What an exported model says of itself, for a program that has nothing else."""

import json
from importlib import metadata
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete, MultiDiscrete, Tuple

from ...algos.spaces import storage_dtype
from ...contracts import Array, Space, children_of
from ..config.yaml_files import Tree
from .controller import HISTORY, MEMORY, Controller, Port
from .stages import Path

USAGE = (
    "A deterministic control policy, written by drillbook. The metadata's `inputs` and `outputs` "
    "describe each tensor, whose first axis is the batch. An input of the kind `state` is zeros "
    "when an episode begins, and after that the output that its `next` names."
)
_UNBOUNDED = np.float64(1e30)  # Envs also write it as the largest float.
_STATES = {
    MEMORY: "the hidden state of the recurrent network",
    HISTORY: "earlier observations and actions, for the wrappers inside",
}


def describe_run(info: Tree, document: Tree, steps: int) -> dict[str, str]:
    """The env's arguments are left out: they may name hosts and files, and the model travels."""
    starts = [info, *(each for each in info.get("resumes", []) if each["steps"] < steps)]
    git = next((each["git"] for each in reversed(starts) if "git" in each), None) or {}
    env = document["env"]
    return {
        "run": info.get("id", ""),
        "step": str(steps),
        "commit": git.get("commit", ""),
        "commit_is_clean": json.dumps(git.get("clean")),
        "algo": str(document["algo"]["name"]),
        "env": str(env["id"] or env["entry_point"]),
        "drillbook": metadata.version("drillbook"),
    }


def describe_ports(model: Controller, outputs: list[Array]) -> dict[str, str]:
    """`outputs` are examples, which tell their types."""
    given = [_described(port, model, storage_dtype(port.space)) for port in model.inputs]
    pairs = zip(model.outputs, outputs, strict=True)
    returned = [_described(port, model, example.dtype) for port, example in pairs]
    return {"inputs": json.dumps(given), "outputs": json.dumps(returned)}


def _described(port: Port, model: Controller, dtype: np.dtype[Any]) -> dict[str, Any]:
    shape = list(port.space.shape or ())
    common = {"name": port.name, "kind": port.kind, "dtype": dtype.name, "shape": shape}
    if port.name in _STATES:
        return common | {"next": f"next_{port.name}", "holds": _STATES[port.name]}
    if port.kind == "state":
        return common
    whole = getattr(model.spaces, port.kind, None)
    low, high = _bounds(port.space)
    return common | {"path": _keys(port.path, whole), "low": low, "high": high}


def _keys(path: Path, space: "Space | None") -> list[str | int]:
    """What leads to a part in the env's own values, where a tuple takes numbers."""
    if not path or space is None:
        return [*path]
    key = int(path[0]) if isinstance(space, Tuple) else path[0]
    return [key, *_keys(path[1:], children_of(space)[path[0]])]


def _bounds(space: Space) -> tuple[Any, Any]:
    """Both included, and null where there is none."""
    if isinstance(space, Box):
        bounds = [
            np.where(np.abs(each) < _UNBOUNDED, each, np.array(None))
            for each in (space.low, space.high)
        ]
    elif isinstance(space, Discrete | MultiDiscrete):
        counts = space.n if isinstance(space, Discrete) else space.nvec
        bounds = [np.asarray(space.start), np.asarray(space.start + counts - 1)]
    else:
        bounds = [np.full(space.shape or (), each) for each in (0, 1)]
    low, high = map(_plain, bounds)
    return low, high


def _plain(bound: Array) -> Any:
    """An image's is one number, if all its pixels share it."""
    values = bound.ravel().tolist()
    return values[0] if bound.ndim > 1 and len(set(values)) == 1 else bound.tolist()
