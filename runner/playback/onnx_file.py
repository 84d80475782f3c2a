"""A policy as ONNX, checked against the torch policy."""

import contextlib
import importlib.util
import logging
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from gymnasium.spaces import Box

from ...algos.policy import Policy
from ...algos.spaces import storage_dtype
from ...contracts import Array, RunError, Space
from ...envs.imports import missing_extra
from ..run_folder import RunFolder
from ..stored import stored_policy
from .outputs import check_output, staged

INPUT, OUTPUT = "observation", "action"
CHECKED_OBSERVATIONS = 256
_TOLERANCE = 1e-4
# Rounding may tip the choice between two discrete actions that are all but tied.
_SHARE_OF_TIES = 0.01


def export_run(folder: RunFolder, best: bool, checkpoint: int | None, path: Path) -> int:
    """Returns the step of the checkpoint."""
    if not all(map(importlib.util.find_spec, ("onnx", "onnxruntime", "onnxscript"))):
        raise missing_extra("export")
    folder.read_info()
    check_output(path, ".onnx", "--out")
    policy, steps = stored_policy(folder, best, checkpoint)
    observations = _draw_observations(policy.observation_space)
    with staged(path) as partial:
        partial.write_bytes(_convert(policy, observations[:2]))
        check_against(policy, partial, observations)
    return steps


def check_against(policy: Policy, path: Path, observations: Array) -> None:
    import onnxruntime  # type: ignore[import-untyped]

    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    for batch in (observations, observations[:1]):
        (actions,) = session.run([OUTPUT], {INPUT: batch})
        with torch.no_grad():
            expected = policy(torch.from_numpy(batch)).numpy()
        is_continuous = expected.dtype.kind == "f"
        tolerance = _TOLERANCE * max(np.abs(expected).max(), 1) if is_continuous else 0
        differing = np.mean(~np.isclose(actions, expected, rtol=0, atol=tolerance))
        if differing > (0 if is_continuous else _SHARE_OF_TIES):
            raise RunError(
                f"{differing:.0%} of the ONNX model's actions are not the torch policy's, "
                "so it was not written."
            )


def _convert(policy: Policy, example: Array) -> bytes:
    with _exporter_silenced():
        program = torch.onnx.export(
            policy,
            (torch.from_numpy(example),),
            input_names=[INPUT],
            output_names=[OUTPUT],
            dynamic_shapes=({0: "batch"},),
            verbose=False,
        )
    assert program is not None
    for node in program.model.graph:
        node.metadata_props.clear()  # Stack traces, with the paths of the exporting machine.
    return bytes(program.model_proto.SerializeToString())


def _draw_observations(space: Space) -> Array:
    if isinstance(space, Box) and space.low.dtype.kind == "f":
        # Envs write "unbounded" as infinity or as the largest float.
        low = np.where(space.low > -1e30, space.low, -np.inf).astype(np.float32)
        space = Box(low, np.where(space.high < 1e30, space.high, np.inf).astype(np.float32))
    space.seed(0)
    return np.array([space.sample() for _ in range(CHECKED_OBSERVATIONS)], storage_dtype(space))


@contextlib.contextmanager
def _exporter_silenced() -> Iterator[None]:
    """It warns of torch's own insides, which a user can do nothing about."""
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)
