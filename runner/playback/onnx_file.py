"""A policy as ONNX, checked against the torch policy."""

import contextlib
import logging
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from gymnasium.spaces import Box
from torch import Tensor

from ...algos.policy import Policy
from ...algos.spaces import bounded_dimensions, storage_dtype
from ...contracts import Array, RunError, Space
from .controller import HISTORY, MEMORY, Controller
from .model_card import USAGE, describe_ports
from .wrapper_stages import Stages

CHECKED_OBSERVATIONS = 256
_TOLERANCE = 1e-4
# Rounding may tip the choice between two discrete actions that are all but tied.
_SHARE_OF_TIES = 0.01
_STEPS_OF_HISTORY = 3


def write_model(policy: Policy, stages: Stages, notes: dict[str, str], path: Path) -> None:
    model = Controller(policy, stages).eval()
    inputs = [each[:2] for each in _draw_inputs(model)]
    notes = notes | describe_ports(model, _outputs_of(model, inputs))
    path.write_bytes(_convert(model, inputs, notes))
    check_against(policy, stages, path)


def check_against(policy: Policy, stages: Stages, path: Path) -> None:
    import onnxruntime  # type: ignore[import-untyped]

    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    model = Controller(policy, stages, by_wrappers=True)
    drawn = _draw_inputs(model)
    for inputs in (drawn, [each[:1] for each in drawn]):
        named = {port.name: each.numpy() for port, each in zip(model.inputs, inputs, strict=True)}
        outputs = session.run([port.name for port in model.outputs], named)
        for found, expected in zip(outputs, _outputs_of(model, inputs), strict=True):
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


def _convert(model: Controller, inputs: list[Tensor], notes: dict[str, str]) -> bytes:
    with _exporter_silenced():
        program = torch.onnx.export(
            model,
            (inputs,),
            input_names=[port.name for port in model.inputs],
            output_names=[port.name for port in model.outputs],
            dynamic_shapes=([{0: "batch"}] * len(inputs),),
            verbose=False,
        )
    assert program is not None
    for node in program.model.graph:
        node.metadata_props.clear()  # Stack traces, with the paths of the exporting machine.
    program.model.metadata_props.update(notes)
    program.model.doc_string = USAGE
    return bytes(program.model_proto.SerializeToString())


@torch.no_grad()
def _outputs_of(model: Controller, inputs: list[Tensor]) -> list[Array]:
    return [each.numpy(force=True) for each in model(inputs)]


def _draw_inputs(model: Controller) -> list[Tensor]:
    """A history is one that the model has made itself, or in every other row an empty one."""
    drawn = {port.name: _draw(port.space, seed) for seed, port in enumerate(model.inputs)}
    if MEMORY in drawn:
        drawn[MEMORY] = drawn[MEMORY].tanh()
    if HISTORY in drawn:
        drawn[HISTORY] = torch.zeros_like(drawn[HISTORY])
        for _ in range(_STEPS_OF_HISTORY):
            history = _outputs_of(model, [*drawn.values()])[-1]
            drawn[HISTORY] = torch.from_numpy(history).roll(1, 0)
        drawn[HISTORY][1::2] = 0
    return [*drawn.values()]


def _draw(space: Space, seed: int) -> Tensor:
    if isinstance(space, Box) and space.low.dtype.kind == "f":
        bounded = bounded_dimensions(space)
        low, high = np.where(bounded, space.low, -np.inf), np.where(bounded, space.high, np.inf)
        space = Box(low.astype(np.float32), high.astype(np.float32))
    space.seed(seed)
    samples = [space.sample() for _ in range(CHECKED_OBSERVATIONS)]
    return torch.from_numpy(np.array(samples, storage_dtype(space)))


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
