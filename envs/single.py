"""One env of a group, with all that is kept about it."""

import copy
import logging
from collections.abc import Callable
from typing import Any

import gymnasium

from ..contracts import EpisodeStart, State
from .array_env import ArrayEnv
from .conformance import observation_check, reset_result
from .layers import Adoption, Layers, counts_lives, layers_of, prepare_for
from .outcomes import InfoTotals, Outcome
from .wrappers.scores import score_keeper_of

log = logging.getLogger(__name__)


class SingleEnv:
    def __init__(self, make: Callable[[], Any], info_keys: tuple[str, ...]) -> None:
        self._make = make
        self.totals = InfoTotals(info_keys)
        self.info: dict[str, Any] = {}
        self._build()

    def _build(self) -> None:
        self.env = self._make()
        self.layers, self.keeper = Layers(self.env), score_keeper_of(self.env)
        self.check = observation_check(self.env.observation_space, records=True)
        self._lives = next(filter(counts_lives, layers_of(self.env)), None)
        self._adoption: Adoption | None = None
        self._is_new, self._may_ignore_seeds = True, True
        self._loaded: State = {}

    @property
    def game_goes_on(self) -> bool:
        if self._lives and not self._lives.was_real_done:
            return True
        return bool(self.keeper and self.keeper.game_goes_on)

    def outcome(self, last_info: dict[str, Any]) -> Outcome:
        """Of the episode, as it ends now. `last_info` is in the totals already."""
        totals = self.totals
        # It tells how an episode went only at an end of its own, and not where a limit cuts it.
        if isinstance(core := self.env.unwrapped, ArrayEnv) and "is_success" not in last_info:
            totals = copy.deepcopy(totals)
            totals.add(final := core.final_info())
            last_info = last_info | final
        return totals.outcome(last_info, self.game_goes_on)

    def carried(self) -> State:
        return {} if self._adoption else self.layers.carried()

    def reset(self, start: EpisodeStart) -> Any:
        """The first observation, checked."""
        if not self.game_goes_on:
            self.totals.load({})
            if self.keeper:  # A wrapper may keep the reset from it.
                self.keeper.raw_return = 0.0
        if self._adoption:
            self._adoption.renew()
        loaded, self._loaded = self._loaded, {}
        try:
            return self.check(self._reset(start))
        except Exception as error:
            if not any("changed" in each for each in loaded.values()):
                raise
            # Such an attribute may be a port or a path that only the earlier process had.
            log.warning(
                "An env's reset fails with its saved attributes (%r), so it is made afresh. "
                "Give it state_dict and load_state_dict.",
                error,
            )
        self.env.close()
        self._build()
        if wrappers := {key: state for key, state in loaded.items() if key != "env"}:
            self._reset(start)  # In some states, a wrapper's reset only steps the env.
            self.layers.load(wrappers)
        return self.check(self._reset(start))

    def _reset(self, start: EpisodeStart) -> Any:
        core, self._is_new = self.env.unwrapped, False
        if not self._may_ignore_seeds:
            return reset_result(self.env.reset(seed=start.seed, options=start.options))[0]
        # An env that does not pass its seed on would draw from an unseeded `np_random`.
        gymnasium.Env.reset(core, seed=start.seed)
        seeded_here = core._np_random
        result = self.env.reset(seed=start.seed, options=start.options)
        is_ours = type(core).__module__.startswith("drillbook.")
        self._may_ignore_seeds = core._np_random is seeded_here and not is_ours
        return reset_result(result)[0]

    def load(self, state: State) -> None:
        """The next call must be `reset`."""
        self._prepare_for(state)
        self.layers.load(state)
        self._loaded = state

    def adopt(self, wrappers: State | None) -> None:
        if self._adoption:
            self._adoption.end()
        self._prepare_for(wrappers or {})
        self._adoption = Adoption(self.layers, wrappers) if wrappers else None

    def _prepare_for(self, state: State) -> None:
        if self._is_new:
            prepare_for(state, lambda: self._reset(EpisodeStart(0)))
