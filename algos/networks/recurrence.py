"""An LSTM or GRU whose hidden state is reset at the start of each episode."""

import torch
from torch import Tensor, nn

from .context import Contextual, ForwardContext


class Recurrent(Contextual):
    """The layer's state is `width` numbers of the policy's hidden state, from `offset` on."""

    def __init__(self, kind: str, features: int, size: int, offset: int) -> None:
        super().__init__()
        self.cell = (nn.LSTMCell if kind == "lstm" else nn.GRUCell)(features, size)
        self.width = size * (2 if kind == "lstm" else 1)
        self._size, self._offset = size, offset
        for name, parameter in self.cell.named_parameters():
            (nn.init.orthogonal_ if "weight" in name else nn.init.zeros_)(parameter)

    def forward(self, features: Tensor, context: ForwardContext) -> Tensor:
        assert context.hidden_states is not None
        stored = context.hidden_states.unflatten(0, (-1, context.sequence_length))
        steps = features.unflatten(0, (-1, context.sequence_length)).unbind(1)
        first = 1 + self._offset
        state = stored[:, 0, first : first + self.width].split(self._size, 1)
        outputs = []
        for step, continues in zip(steps, stored[:, :, :1].unbind(1), strict=True):
            kept = tuple(each * continues for each in state)
            state = self.cell(step, kept) if len(kept) == 2 else (self.cell(step, *kept),)
            outputs.append(state[0])
        context.next_hidden_states += state
        return torch.stack(outputs, 1).flatten(0, 1)
