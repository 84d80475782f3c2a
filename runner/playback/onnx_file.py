"""A policy as ONNX, checked against the torch policy."""

import contextlib
import importlib.util
import logging
import warnings
from collections.abc import Iterator
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box
from torch import Tensor, nn

from ...algos.policy import Policy
from ...algos.spaces import bounded_dimensions, part_at, parts_of, storage_dtype
from ...contracts import Array, RunError, Space
from ...envs.imports import missing_extra
from ..atomic import staged
from ..run_folder import RunFolder
from ..stored import stored_policy
from .outputs import check_output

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
        partial.write_bytes(_convert(_ByName(policy), observations[:2]))
        check_against(policy, partial, observations)
    return steps


class _ByName(nn.Module):
    """ONNX knows no dictionaries, so each part is an input or an output, such as `action.grip`."""

    def __init__(self, policy: Policy) -> None:
        super().__init__()
        self.policy = policy
        self._seen, self._done = parts_of(policy.observation_space), parts_of(policy.action_space)
        remembers = bool(policy.memory_size)
        self.inputs = [".".join((INPUT, *path)) for path in self._seen] + ["memory"] * remembers
        self.outputs = [".".join((OUTPUT, *path)) for path in self._done]
        self.outputs += ["next_memory"] * remembers

    def forward(self, inputs: list[Tensor]) -> list[Tensor]:
        observation: Any = {}
        for path, part in zip(self._seen, inputs, strict=False):
            *parents, last = (INPUT, *path)
            reduce(lambda within, key: within.setdefault(key, {}), parents, observation)[last] = (
                part
            )
        if self.policy.memory_size:
            action, *memory = self.policy(observation[INPUT], inputs[-1])
        else:
            action, memory = self.policy(observation[INPUT]), []
        return [*(part_at(path, action) for path in self._done), *memory]

    def examples(self, observations: Array) -> list[Tensor]:
        parts = [part_at(path, observations).copy() for path in self._seen]
        if size := self.policy.memory_size:
            parts.append(
                np.random.default_rng(0).uniform(-1, 1, (len(observations), size)).astype("f")
            )
        return [torch.from_numpy(each) for each in parts]


def check_against(policy: Policy, path: Path, observations: Array) -> None:
    import onnxruntime  # type: ignore[import-untyped]

    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    model = _ByName(policy)
    for batch in (observations, observations[:1]):
        inputs = model.examples(batch)
        named = {name: each.numpy() for name, each in zip(model.inputs, inputs, strict=True)}
        for found, expected in zip(session.run(model.outputs, named), model(inputs), strict=True):
            _compare(found, expected.numpy(force=True))


def _compare(actions: Array, expected: Array) -> None:
    tolerance = _TOLERANCE * max(np.abs(expected).max(), 1) if expected.dtype.kind == "f" else 0
    differing = np.mean(~np.isclose(actions, expected, rtol=0, atol=tolerance))
    is_discrete = expected.dtype.kind != "f"
    if differing > (_SHARE_OF_TIES if is_discrete else 0):
        raise RunError(
            f"{differing:.0%} of the ONNX model's actions are not the torch policy's, "
            "so it was not written."
        )


def _convert(model: _ByName, observations: Array) -> bytes:
    with _exporter_silenced():
        program = torch.onnx.export(
            model.eval(),
            (model.examples(observations),),
            input_names=model.inputs,
            output_names=model.outputs,
            dynamic_shapes=([{0: "batch"}] * len(model.inputs),),
            verbose=False,
        )
    assert program is not None
    for node in program.model.graph:
        node.metadata_props.clear()  # Stack traces, with the paths of the exporting machine.
    return bytes(program.model_proto.SerializeToString())


def _draw_observations(space: Space) -> Array:
    drawn = np.zeros((CHECKED_OBSERVATIONS, *(space.shape or ())), storage_dtype(space))
    for path, part in parts_of(space).items():
        if isinstance(part, Box) and part.low.dtype.kind == "f":
            bounded = bounded_dimensions(part)
            low, high = np.where(bounded, part.low, -np.inf), np.where(bounded, part.high, np.inf)
            part = Box(low.astype(np.float32), high.astype(np.float32))
        part.seed(0)
        part_at(path, drawn)[...] = [part.sample() for _ in drawn]
    return drawn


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
