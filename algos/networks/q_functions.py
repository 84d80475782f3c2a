"""The off-policy learners' networks: built in, or the user's."""

from collections.abc import Collection
from typing import Any

import torch
from torch import Tensor, nn

from ...contracts import Spaces
from .action_range import range_of
from .config import NetworkConfig
from .critic_only import actors_view
from .torsos import ACTOR_GAIN, make_mlp, make_network, make_output, make_torso
from .user_modules import UserModule


def make_actor(
    spaces: Spaces, config: NetworkConfig, outputs: int, critic_only: Collection[str] = ()
) -> nn.Sequential:
    space, config, first = actors_view(spaces.observation, config, critic_only)
    if config.actor:
        return nn.Sequential(*first, UserModule("actor", config, space, spaces.action, outputs))
    return nn.Sequential(*first, *make_network(space, config, outputs, gain=ACTOR_GAIN))


def make_discrete_q(spaces: Spaces, config: NetworkConfig, outputs: int) -> nn.Sequential:
    """Q(s, ·), with an output for each action."""
    if config.critic:
        own = UserModule("critic", config, spaces.observation, spaces.action, outputs)
        return nn.Sequential(own)
    return make_network(spaces.observation, config, outputs)


class Critic(nn.Module):
    """Q(s, a) for continuous actions: [n], or [n, outputs] if a number of outputs is given."""

    def __init__(self, spaces: Spaces, config: NetworkConfig, outputs: int | None = None) -> None:
        super().__init__()
        self._is_scalar = outputs is None
        action_size = range_of(spaces.action).size
        self.whole: UserModule | None = None
        if config.critic:
            sizes = (outputs or 1, action_size)
            self.whole = UserModule("critic", config, spaces.observation, spaces.action, *sizes)
            return
        hidden, joins = config.hidden, config.action_layer
        self.before, features = make_torso(spaces.observation, config, hidden[:joins])
        self.after, features = make_mlp(features + action_size, hidden[joins:], config)
        self.output = make_output(features, outputs or 1, config)

    def forward(self, features: Any, actions: Tensor) -> Tensor:
        if self.whole is None:
            values = self.output(self.after(torch.cat([self.before(features), actions], 1)))
        else:
            values = self.whole(features, actions)
        result: Tensor = values.squeeze(1) if self._is_scalar else values
        return result
