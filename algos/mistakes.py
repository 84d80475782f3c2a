"""Slips in a user's learner or component that would otherwise change its results unseen."""

import difflib
import inspect
import logging
from collections.abc import Collection, Sequence

from .component import HOOKS

_log = logging.getLogger(__name__)
_ON_POLICY = ("advantages", "columns", "learn")
_OFF_POLICY = ("targets", "critic_loss", "actor_loss", "actor_values", "critic_outputs")
_ANY_HOOK = (*HOOKS, "setup", "settings", *_ON_POLICY, *_OFF_POLICY)


def warn_of_idle_hooks(owners: Sequence[object], users_modules: Collection[str]) -> None:
    """Name each method that looks like a hook, overrides nothing, and that no other one uses."""
    methods = [
        (type(owner), name, function)
        for owner in owners
        for cls in type(owner).__mro__
        if cls.__module__ in users_modules
        for name, member in vars(cls).items()
        if inspect.isfunction(function := getattr(member, "__func__", member))
    ]
    used = {
        each for _, name, function in methods for each in {*function.__code__.co_names} - {name}
    }
    for cls, name, _ in methods:
        bases = [each for each in cls.__mro__ if each.__module__ not in users_modules]
        if name in used or any(hasattr(each, name) for each in bases):
            continue
        if difflib.get_close_matches(name, _ANY_HOOK, cutoff=0.85):
            hooks = ", ".join(each for each in _ANY_HOOK if hasattr(bases[0], each))
            _log.warning(
                f"{bases[0].__name__} never calls {cls.__name__}.{name}. Its hooks include {hooks}."
            )
