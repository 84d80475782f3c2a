"""Gives an offline policy's weights to a learner of another kind."""

import math
from typing import Any

import torch
from gymnasium.spaces import Box
from torch import Tensor, nn

from ...contracts import Spaces
from ..actor_critic.policy import ContinuousPolicy
from ..data.dataset import Dataset
from ..dqn.policy import GreedyPolicy
from ..networks.action_range import Range
from ..networks.actor_critic import ActorCritic
from ..networks.heads.continuous import Gaussian
from ..policy import Policy
from ..sac.policy import SquashedPolicy
from .core import some_observations
from .policy import SAMPLING_STD, OfflinePolicy

_FIRST_TEMPERATURE = 0.01  # SAC's usual 1 would at once make the actions random.
_NEAREST_TO_BOUND = 0.999
_RIDGE = 1e-6
_REFITTED = 2**14  # Steps.


def why_unfit(source: OfflinePolicy, policy: Policy) -> str | None:
    """What keeps a policy from taking the source's actor, to follow the source's name."""
    spaces = Spaces(policy.observation_space, policy.action_space)
    are_amounts = isinstance(source.action_space, Box) and isinstance(spaces.action, Box)
    acts_alike = are_amounts or source.action_space == spaces.action
    if source.fitted_to(spaces) is None or not acts_alike:
        return (
            f"was trained on other spaces than this env's, with the actions {source.action_space}. "
            "Train it again with this env named, which then supplies them."
        )
    if are_amounts and isinstance(policy, GreedyPolicy):
        return "gives amounts, and dqn needs a value for each choice. Use algo=td3 or sac."
    theirs, ours = _actor_layers(source), _actor_layers(policy)
    has_same_torso = ours and repr([policy.input, ours[:-1]]) == repr([source.input, theirs[:-1]])
    head = getattr(policy, "head", None)
    takes_means = not are_amounts or head is None or isinstance(head, Gaussian)
    if not (has_same_torso and takes_means and isinstance(ours[-1], nn.Linear)):
        return "has other networks. Give algo.network and the normalisation its values."
    return None


@torch.no_grad()
def hand_over(source: OfflinePolicy, learner: Any, data: Dataset | None) -> None:
    """The normaliser, the actor and any critics that fit.

    Where the learner's outputs stand for other actions, the last layer is refitted on `data`.
    """
    policy, config = learner.policy, learner.config
    source.to(learner.context.device)
    policy.input.load_state_dict(source.input.state_dict())
    *theirs, their_last = _actor_layers(source)
    *ours, last = _actor_layers(policy)
    nn.Sequential(*ours).load_state_dict(nn.Sequential(*theirs).state_dict())
    weight, bias = their_last.weight, their_last.bias
    if isinstance(policy, GreedyPolicy):  # A combination of choices gets the sum of their logits.
        places = policy.branches.places
        places = places.repeat_interleave(last.out_features // len(places), 0)  # For quantiles.
        weight, bias = weight[places].sum(1), bias[places].sum(1)
    size = len(bias)
    last.weight.zero_()[:size], last.bias[:size] = weight, bias
    if needs_refit(source, policy):
        assert data is not None
        _refit(source, policy, last, some_observations(data, _REFITTED, learner.context.device))
    if isinstance(policy, SquashedPolicy):
        last.bias[size:] = math.log(SAMPLING_STD)
        policy.log_temperature.fill_(math.log(config.temperature or _FIRST_TEMPERATURE))
    head = getattr(policy, "head", None)
    if isinstance(policy, ActorCritic) and isinstance(head, Gaussian):
        given = config.network.log_std
        head.log_std.fill_(math.log(SAMPLING_STD) if given is None else given)
    if source.action_space == policy.action_space:
        _hand_over_critics(source, learner)


def needs_refit(source: OfflinePolicy, policy: Policy) -> bool:
    """An on-policy actor has no tanh, and the log may have used only part of the env's range."""
    has_other_outputs = (
        isinstance(policy, ActorCritic) or source.action_space != policy.action_space
    )
    return isinstance(policy.action_space, Box) and has_other_outputs


def _actor_layers(policy: Policy) -> list[Any]:
    """From the features to the output layer."""
    match policy:
        case GreedyPolicy():
            layers = [*policy.trunk, *policy.advantages]
        case ActorCritic():
            layers = [*policy.shared, *policy.pi]
        case ContinuousPolicy() | OfflinePolicy():
            layers = list(policy.pi)
        case _:
            return []
    last = max((at for at, each in enumerate(layers) if [*each.parameters()]), default=-1)
    return layers[: last + 1]


def _refit(source: OfflinePolicy, policy: Policy, last: nn.Linear, observations: Tensor) -> None:
    """The least change, by ridge regression, that gives the source's actions again."""
    assert isinstance(policy.action_space, Box)
    actions = Range(policy.action_space).undone(source(observations).numpy(force=True))
    wanted = torch.as_tensor(actions, dtype=torch.float64, device=observations.device)
    if not isinstance(policy, ActorCritic):
        wanted = wanted.clamp(-_NEAREST_TO_BOUND, _NEAREST_TO_BOUND).atanh()
    features = nn.Sequential(*source.input, *_actor_layers(source)[:-1])(observations)
    size, inputs = wanted.shape[1], nn.functional.pad(features.double(), (0, 1), value=1)
    errors, gram = wanted - last(features)[:, :size], inputs.T @ inputs
    gram.diagonal().add_(_RIDGE * gram.diagonal().mean())
    change = torch.linalg.solve(gram, inputs.T @ errors).T
    last.weight[:size] += change[:, :-1]
    last.bias[:size] += change[:, -1]


def _hand_over_critics(source: OfflinePolicy, learner: Any) -> None:
    policy = learner.policy
    if not (source.critics and repr(getattr(policy, "critics", None)) == repr(source.critics)):
        return
    policy.critics.load_state_dict(source.critics.state_dict())
    if isinstance(policy, OfflinePolicy):
        if repr(policy.vf) == repr(source.vf):
            policy.vf.load_state_dict(source.vf.state_dict())
        return
    # Into the units of the learner's rewards.
    factor = learner.config.reward_scale / learner.return_scale.size
    offset = source.reward_mean / (1 - learner.config.gamma)
    for critic in policy.critics:
        critic.output.weight.mul_(factor * source.reward_size)
        critic.output.bias.mul_(source.reward_size).add_(offset).mul_(factor)
