"""A recurrent layer that forgets at the start of each episode."""

import torch
from torch import Tensor, nn

from .context import Contextual, ForwardContext


class Recurrent(Contextual):
    """Its state is `width` numbers of the policy's memory, from `offset` on."""

    def __init__(self, kind: str, features: int, size: int, offset: int) -> None:
        super().__init__()
        self.cell = (nn.LSTMCell if kind == "lstm" else nn.GRUCell)(features, size)
        self.width = size * (2 if kind == "lstm" else 1)
        self._size, self._offset = size, offset
        for name, parameter in self.cell.named_parameters():
            (nn.init.orthogonal_ if "weight" in name else nn.init.zeros_)(parameter)

    def forward(self, features: Tensor, context: ForwardContext) -> Tensor:
        assert context.memory is not None
        memory = context.memory.unflatten(0, (-1, context.sequence_length))
        steps = features.unflatten(0, (-1, context.sequence_length)).unbind(1)
        first = 1 + self._offset
        state = memory[:, 0, first : first + self.width].split(self._size, 1)
        outputs = []
        for step, goes_on in zip(steps, memory[:, :, :1].unbind(1), strict=True):
            kept = tuple(each * goes_on for each in state)
            state = self.cell(step, kept) if len(kept) == 2 else (self.cell(step, *kept),)
            outputs.append(state[0])
        context.remembered += state
        return torch.stack(outputs, 1).flatten(0, 1)
