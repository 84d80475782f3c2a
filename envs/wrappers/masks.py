"""Shows the policy which actions are allowed."""

from typing import Any, SupportsFloat

import gymnasium
import numpy as np
from gymnasium.spaces import Dict, Discrete, MultiBinary, MultiDiscrete, flatdim

from ...contracts import Array, RunError


class ActionMask(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Lifts `info["action_mask"]`, or else what `action_masks()` gives, into the observation."""

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        super().__init__(env)
        actions, seen = env.action_space, env.observation_space
        if not isinstance(actions, Discrete | MultiDiscrete):
            raise ValueError(f"only Discrete and MultiDiscrete actions have masks, not {actions}")
        self._size = flatdim(actions)
        sizes = np.ravel(actions.nvec if isinstance(actions, MultiDiscrete) else actions.n)
        self._firsts = np.cumsum(sizes) - sizes
        self._is_dict = isinstance(seen, Dict)
        parts = seen.spaces if isinstance(seen, Dict) else {"observation": seen}
        self.observation_space = Dict({**parts, "action_mask": MultiBinary(self._size)})
        has_method = env.has_wrapper_attr("action_masks")
        self._ask = env.get_wrapper_attr("action_masks") if has_method else lambda: None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        seen, info = self.env.reset(seed=seed, options=options)
        return self._lift(seen, info, ended=False), info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        seen, reward, terminated, truncated, info = self.env.step(action)
        return self._lift(seen, info, terminated or truncated), reward, terminated, truncated, info

    def _lift(self, seen: Any, info: dict[str, Any], ended: bool) -> dict[str, Any]:
        given = info["action_mask"] if "action_mask" in info else self._ask()
        mask = None if given is None else self._flatten(given)
        if mask is None or not np.logical_or.reduceat(mask, self._firsts).all():
            if not ended:
                cause = "gave no mask" if mask is None else "allows no action"
                raise RunError(
                    f"ActionMask: the env {cause} in an episode that goes on. Its reset and step "
                    "must put one in info['action_mask'], or it must have action_masks()."
                )
            mask = np.ones(self._size, bool)  # Learners still look at a final observation.
        parts = seen if self._is_dict else {"observation": seen}
        return {**parts, "action_mask": mask.astype(np.int8)}

    def _flatten(self, given: Any) -> Array:
        # Gymnasium gives a MultiDiscrete's mask as a tuple with an array for each choice.
        mask = np.hstack(given) if isinstance(given, tuple | list) else np.ravel(given)
        if len(mask) != self._size:
            raise RunError(
                f"ActionMask: the env's mask has {len(mask)} entries, and {self.action_space} "
                f"needs {self._size}."
            )
        return mask.astype(bool)
