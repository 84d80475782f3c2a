"""Mirror symmetry: each batch is doubled by the mirror images of its observations and actions."""

import torch
from gymnasium.spaces import Box
from torch import Tensor

from ...contracts import Spaces
from ..backend.updater import Batch
from ..component import Component
from ..options import MirrorConfig


class Mirror(Component):
    transient = ("_places", "_signs", "_shifts", "_action_places", "_action_signs")

    def __init__(self, config: MirrorConfig, spaces: Spaces, device: torch.device) -> None:
        self.normalizer_sees_copies = config.pool_normalizer

        def tensors(places: list[int], signs: list[int]) -> tuple[Tensor, Tensor]:
            return torch.tensor(places), torch.tensor(signs or [1] * len(places)).float()

        features = tensors(config.observations, [*config.observation_signs])
        actions = tensors(config.actions, [*config.action_signs])
        # A `History` has the features, their differences, and then actions in the env's terms.
        # Those are reflected about the middle of their bounds.
        middle = torch.zeros(len(config.actions))
        if isinstance(spaces.action, Box):
            middle = torch.tensor((spaces.action.low + spaces.action.high).ravel() / 2).nan_to_num(
                0, 0, 0
            )
        action_shift = middle - middle[actions[0]] * actions[1]
        blocks = [(*features, torch.zeros(len(config.observations)))] * config.history
        blocks += [(*actions, action_shift.float())] * (config.history - 1)
        places, signs, shifts = zip(*blocks, strict=True)
        starts = torch.tensor([0, *map(len, places[:-1])]).cumsum(0)
        self._places = torch.cat([p + at for p, at in zip(places, starts, strict=True)]).to(device)
        self._signs, self._shifts = torch.cat(signs).to(device), torch.cat(shifts).to(device)
        self._action_places, self._action_signs = (each.to(device) for each in actions)

    def augment(self, batch: Batch) -> Batch:
        mirrored = {k: self.observations(v) for k, v in batch.items() if "observations" in k}
        return mirrored | {"actions": self.actions(batch["actions"])}

    def observations(self, observations: Tensor) -> Tensor:
        flat = observations.reshape(len(observations), -1)
        return (flat[:, self._places] * self._signs + self._shifts).view_as(observations)

    def actions(self, actions: Tensor) -> Tensor:
        """In the head's terms, where the middle of the bounds is 0."""
        if actions.ndim == 1:
            return self._action_places[actions]
        return actions[:, self._action_places] * self._action_signs
