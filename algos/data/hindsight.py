"""Hindsight experience replay (Andrychowicz et al., 2017): goals that were in fact achieved."""

import logging
from collections.abc import Callable, Mapping

import numpy as np

from ...contracts import Array, Envs, RunError
from .config import SHARE_OF_ROUNDING, HindsightConfig, unlike_rewards
from .replay import Indices
from .sampler import Sampler

log = logging.getLogger(__name__)

_CANDIDATES = 4  # Uniform draws for each weighted one.


class HindsightSampler(Sampler):
    """The env's own `compute_reward` and `compute_terminated` judge the new goals."""

    def __init__(
        self,
        uniform: Sampler,
        config: HindsightConfig,
        envs: Envs,
        has_learned: Callable[[], bool],
    ) -> None:
        super().__init__(uniform.replay, uniform.gamma, uniform.n_step)
        self._config, self._envs, self._has_learned = config, envs, has_learned
        self._judges_endings = self._has("compute_terminated")
        self._checked = envs.indices.start > 0  # One rank's check is enough.

    def add(self, fresh: Indices) -> None:
        """Checks on the first steps that the old goals and the new are paid by one rule.

        A run that has already learned from two rules is only told so.
        """
        if self._checked or not len(fresh.times):
            return
        self._checked, steps = True, self.replay.rows(fresh)
        seen = steps["observation"]
        rewards = self._rewards(seen["achieved_goal"], seen["desired_goal"], steps["info"])
        differing = np.flatnonzero(~np.isclose(rewards, steps["reward"], rtol=1e-3, atol=1e-4))
        if len(differing) > SHARE_OF_ROUNDING * len(steps):
            message = unlike_rewards(steps["reward"][differing[0]], rewards[differing[0]])
            if not self._has_learned():
                raise RunError(f"algo.her.strategy: {message}")
            log.warning("algo.her.strategy: %s", message)

    def draw(self, count: int, rng: np.random.Generator, progress: float) -> tuple[Indices, Array]:
        """Until a robot touches its object, all relabelled steps teach it to stay as it is."""
        if self._config.idle_weight == 1:
            return super().draw(count, rng, progress)
        replay = self.replay
        at = replay.draw(_CANDIDATES * count, rng)
        steps, ends = replay.rows(at), Indices(at.slots, replay.episode_bounds(at)[1])
        last = replay.observations(ends)["achieved_goal"]
        paid = self._rewards(steps["observation"]["achieved_goal"], last, steps["info"])
        is_idle = paid >= self._rewards(last, last, steps["info"])
        weights = np.where(is_idle, self._config.idle_weight, 1)
        chosen = rng.choice(len(weights), count, p=weights / weights.sum())
        return at.only(chosen), np.ones(count, np.float32)

    def relabel(self, at: Indices, steps: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        replay, k = self.replay, self._config.k
        chosen = np.flatnonzero(rng.random(len(steps)) < k / (k + 1))
        at = at.only(chosen)
        first, last = replay.episode_bounds(at)
        earliest = {"future": at.times, "final": last, "episode": first}[self._config.strategy]
        sources = Indices(at.slots, rng.integers(earliest, last, endpoint=True))
        goals = replay.observations(sources)["achieved_goal"]
        if len(chosen):
            judged = self._judge(
                steps.take(chosen, axis=0).ravel(), goals.repeat(steps.shape[1], 0)
            )
            steps["reward"][chosen], steps["terminated"][chosen] = (
                each.reshape(len(chosen), -1) for each in judged
            )
        return chosen, goals

    def own_rewards(self, observations: Array, infos: Mapping[str, Array]) -> Array:
        """Those of the steps that led to some observations, under the goals that they had."""
        info = np.zeros(len(observations), [(k, np.float32, v.shape[1:]) for k, v in infos.items()])
        for key, values in infos.items():
            info[key] = values
        return self._rewards(observations["achieved_goal"], observations["desired_goal"], info)

    def _rewards(self, achieved: Array, desired: Array, info: Array) -> Array:
        rewards = self._ask("compute_reward", achieved, desired, info)
        if rewards.size != len(info):
            raise RunError(
                f"the env's compute_reward gave an array of shape {rewards.shape} for a batch of "
                f"{len(info)} goals. It must give a reward for each: reduce with axis=-1."
            )
        return rewards.ravel()

    def _judge(self, steps: Array, goals: Array) -> tuple[Array, Array]:
        achieved, info = np.ascontiguousarray(steps["observation"]["achieved_goal"]), steps["info"]
        terminated = steps["terminated"].copy()
        if self._judges_endings:
            # An end that the old goal does not explain, such as a fall, holds for any goal.
            if len(ends := np.flatnonzero(terminated)):
                desired = steps["observation"]["desired_goal"][ends]
                terminated[ends] = ~self._terminates(achieved[ends], desired, info[ends])
            terminated |= self._terminates(achieved, goals, info)
        return self._rewards(achieved, goals, info), terminated

    def _terminates(self, achieved: Array, desired: Array, info: Array) -> Array:
        """Gymnasium-Robotics gives one answer to a whole batch, whether or not its goals matter."""
        answers = self._ask("compute_terminated", achieved, desired, info)
        if answers.size == len(achieved):
            return answers.astype(bool).ravel()
        if not self._ask("compute_terminated", achieved[0], achieved[0], info[0]):
            return np.zeros(len(achieved), bool)
        rows = zip(achieved, desired, info, strict=True)
        return np.array([self._ask("compute_terminated", *row) for row in rows], bool)

    def _ask(self, name: str, achieved: Array, desired: Array, info: Array) -> Array:
        try:
            return np.asarray(self._call(name, achieved, desired, info))
        except Exception as error:
            error.add_note(
                f"Hindsight gives {name} batches of goals, and records for `info` with the fields "
                f"algo.her.info_keys={self._config.info_keys}."
            )
            raise

    def _has(self, name: str) -> bool:
        return bool(self._call("has_wrapper_attr", name))

    def _call(self, name: str, *arguments: object) -> object:
        return self._envs.call_one(self._envs.indices.start, name, *arguments)
