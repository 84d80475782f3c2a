"""A policy inside its wrappers, as one function from named inputs to named outputs."""

from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box, MultiBinary
from torch import Tensor, nn

from ...algos.policy import Policy
from ...algos.spaces import part_at, parts_of, storage_dtype
from ...contracts import MASK, Space, Spaces
from .history_stages import Remembering
from .stages import Parts, Path, Stage
from .wrapper_stages import Stages

MEMORY, HISTORY = "memory", "history"


@dataclass(frozen=True)
class Port:
    """An input or an output. ONNX knows no dictionaries, so each part is one."""

    # "observation", "info", "action" or "state".
    kind: str
    path: Path
    space: Space

    @property
    def name(self) -> str:
        return ".".join((self.kind, *self.path)).removeprefix("state.")


class Controller(nn.Module):
    """A state that goes in as NAME comes out as next_NAME, and is zeros when an episode begins."""

    def __init__(self, policy: Policy, stages: Stages, by_wrappers: bool = False) -> None:
        """`by_wrappers` runs Gymnasium's own code, which cannot be exported."""
        super().__init__()
        self.policy, own = policy, policy.observation_space
        self.spaces = stages.spaces or Spaces(own, policy.action_space)
        read = set(filter(policy.reads, parts_of(own)))
        # One observation in torch's types, for the parts that are no input.
        blank = np.zeros(1, storage_dtype(own))
        self._unread = {
            path: torch.from_numpy(part_at(path, blank).copy())
            for path in parts_of(own)
            if path not in read
        }
        self._stages: list[Stage] = []
        for stage in reversed(stages.stages):
            if (needed := stage.needs(read)) is not None:
                self._stages.insert(0, stage.original() if by_wrappers else stage)
                read = needed
        offered = parts_of(self.spaces.observation) | stages.from_info
        self._seen = [path for path in offered if path in read]
        self._remembering = [each for each in self._stages if isinstance(each, Remembering)]

        # The history begins with a number that says whether the episode has begun.
        sizes = {MEMORY: policy.hidden_state_size}
        sizes[HISTORY] = sum(each.size for each in self._remembering) + bool(self._remembering)
        states = {name: Box(-np.inf, np.inf, (size,)) for name, size in sizes.items() if size}
        self._states = list(states)
        self.inputs = [
            Port("info", (MASK,), offered[path])
            if path in stages.from_info
            else Port("observation", path, offered[path])
            for path in self._seen
        ]
        self.outputs = [Port("action", *each) for each in parts_of(self.spaces.action).items()]
        self.inputs += [Port("state", (name,), space) for name, space in states.items()]
        self.outputs += [Port("state", (f"next_{name}",), space) for name, space in states.items()]

    def forward(self, inputs: list[Tensor]) -> list[Tensor]:
        parts = dict(zip(self._seen, inputs, strict=False))
        states = dict(zip(self._states, inputs[len(self._seen) :], strict=True))
        pasts: dict[Stage, Tensor] = {}
        if self._remembering:
            flag, *pieces = states[HISTORY].split(
                [1, *(each.size for each in self._remembering)], 1
            )
            pasts = dict(zip(self._remembering, pieces, strict=True))

        kept: dict[Stage, Tensor] = {}
        for stage in self._stages:
            if isinstance(stage, Remembering):
                shown, kept[stage] = stage.show(parts[stage.path], pasts[stage], flag > 0)
                parts = parts | {stage.path: shown}
            parts = stage.observation(parts)
        actions = self._act(parts, states)
        for stage in reversed(self._stages):
            if isinstance(stage, Remembering):
                pasts[stage] = stage.next_past(kept[stage], pasts[stage], actions)
            actions = stage.action(actions)

        if self._remembering:
            states[HISTORY] = torch.cat([torch.ones_like(flag), *pasts.values()], 1)
        spaces = parts_of(self.spaces.action)
        return [*(_fitting(each, spaces[at]) for at, each in actions.items()), *states.values()]

    def _act(self, parts: Parts, states: dict[str, Tensor]) -> Parts:
        size = next(iter(parts.values())).shape[0]
        unread = {path: each.expand(size, *each.shape[1:]) for path, each in self._unread.items()}
        given = parts | unread
        observation = _nested({at: given[at] for at in parts_of(self.policy.observation_space)})
        if MEMORY in states:
            action, states[MEMORY] = self.policy(observation, states[MEMORY])
        else:
            action = self.policy(observation)
        return {path: part_at(path, action) for path in parts_of(self.policy.action_space)}


def _fitting(actions: Tensor, space: Space) -> Tensor:
    """A space of narrow integers contains no int64, and an env may check that."""
    dtype = storage_dtype(space)
    if dtype.kind == "f" or isinstance(space, MultiBinary):
        return actions
    return actions.to(getattr(torch, dtype.name))


def _nested(parts: Parts) -> Any:
    whole: Any = {}
    for path, part in parts.items():
        *parents, last = ("", *path)
        reduce(lambda within, key: within.setdefault(key, {}), parents, whole)[last] = part
    return whole[""]
