"""A policy as ONNX, checked against the torch policy."""

import contextlib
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
from .stages import Stages

INPUT, OUTPUT = "observation", "action"
CHECKED_OBSERVATIONS = 256
_TOLERANCE = 1e-4
# Rounding may tip the choice between two discrete actions that are all but tied.
_SHARE_OF_TIES = 0.01


def write_model(policy: Policy, stages: Stages, notes: dict[str, str], path: Path) -> None:
    model = _ByName(policy, stages)
    observations = _draw_observations(model.space)
    path.write_bytes(_convert(model, observations[:2], notes))
    check_against(policy, stages, path, observations)


class _ByName(nn.Module):
    """ONNX knows no dictionaries, so each part is an input or an output, such as `action.grip`."""

    def __init__(self, policy: Policy, stages: Stages) -> None:
        super().__init__()
        self.policy, self._stages = policy, stages
        own = policy.observation_space
        self.space = own if stages.observation_space is None else stages.observation_space
        self._seen = [
            path for path in parts_of(self.space) if stages.observations or policy.reads(path)
        ]
        self._done = parts_of(policy.action_space)
        # One observation in torch's types, for the parts that are no input.
        blank = np.zeros(1, storage_dtype(own))
        self._unread = {
            path: torch.from_numpy(part_at(path, blank).copy())
            for path in parts_of(own)
            if not policy.reads(path)
        }
        remembers = bool(policy.hidden_state_size)
        self.inputs = [".".join((INPUT, *path)) for path in self._seen] + ["memory"] * remembers
        self.outputs = [".".join((OUTPUT, *path)) for path in self._done]
        self.outputs += ["next_memory"] * remembers

    def forward(self, inputs: list[Tensor]) -> list[Tensor]:
        size = inputs[0].shape[0]
        unread = {path: each.expand(size, *each.shape[1:]) for path, each in self._unread.items()}
        observation = _nested(dict(zip(self._seen, inputs, strict=False)) | unread)
        for stage in self._stages.observations:
            observation = stage.in_torch(observation)
        outputs = self._act(observation, inputs)
        for stage in self._stages.actions:
            outputs[0] = stage.in_torch(outputs[0])
        return outputs

    def expected(self, observations: Array, inputs: list[Tensor]) -> list[Array]:
        """What the wrappers themselves and the policy make of whole observations."""
        for stage in self._stages.observations:
            observations = np.array([stage.original(each) for each in observations], np.float32)
        paths = parts_of(self.policy.observation_space)
        whole = {path: torch.from_numpy(part_at(path, observations).copy()) for path in paths}
        outputs = [each.numpy(force=True) for each in self._act(_nested(whole), inputs)]
        for stage in self._stages.actions:
            outputs[0] = np.array([stage.original(each) for each in outputs[0]])
        return outputs

    def examples(self, observations: Array) -> list[Tensor]:
        parts = [part_at(path, observations).copy() for path in self._seen]
        if size := self.policy.hidden_state_size:
            parts.append(
                np.random.default_rng(0).uniform(-1, 1, (len(observations), size)).astype("f")
            )
        return [torch.from_numpy(each) for each in parts]

    def _act(self, observation: Any, inputs: list[Tensor]) -> list[Tensor]:
        if self.policy.hidden_state_size:
            action, *memory = self.policy(observation, inputs[-1])
        else:
            action, memory = self.policy(observation), []
        return [*(part_at(path, action) for path in self._done), *memory]


def _nested(parts: dict[tuple[str, ...], Tensor]) -> Any:
    whole: Any = {}
    for path, part in parts.items():
        *parents, last = (INPUT, *path)
        reduce(lambda within, key: within.setdefault(key, {}), parents, whole)[last] = part
    return whole[INPUT]


def check_against(policy: Policy, stages: Stages, path: Path, observations: Array) -> None:
    import onnxruntime  # type: ignore[import-untyped]

    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    model = _ByName(policy, stages)
    for batch in (observations, observations[:1]):
        inputs = model.examples(batch)
        named = {name: each.numpy() for name, each in zip(model.inputs, inputs, strict=True)}
        outputs = session.run(model.outputs, named)
        for found, expected in zip(outputs, model.expected(batch, inputs), strict=True):
            _compare(found, expected)


def _compare(actions: Array, expected: Array) -> None:
    tolerance = _TOLERANCE * max(np.abs(expected).max(), 1) if expected.dtype.kind == "f" else 0
    differing = np.mean(~np.isclose(actions, expected, rtol=0, atol=tolerance))
    is_discrete = expected.dtype.kind != "f"
    if differing > (_SHARE_OF_TIES if is_discrete else 0):
        raise RunError(
            f"{differing:.0%} of the ONNX model's actions are not the torch policy's, "
            "so it was not written."
        )


def _convert(model: _ByName, observations: Array, notes: dict[str, str]) -> bytes:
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
    program.model.metadata_props.update(notes)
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
