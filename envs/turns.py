"""A turn-based PettingZoo game as an env for one player, whose opponents play at random."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete

from ..common.imports import suggest
from ..contracts import MASK, ConfigError, RunError

ANY_SEAT = "any"
_MOST_DEALS = 100
_Step = tuple[Any, float, bool, bool, dict[str, Any]]


def is_turn_based(env: Any) -> bool:
    return hasattr(env, "agent_iter")


def no_parallel_env(entry_point: str, key: str) -> ConfigError:
    return ConfigError(
        "this game's players take turns, and a team acts at once. To train one player against "
        f"random opponents, use env=gym env.entry_point={entry_point} env.seat={ANY_SEAT}.",
        key,
    )


class OneSeat(gymnasium.Env[Any, Any]):
    """A step is the player's move and all moves until its next turn, with what they paid it."""

    def __init__(self, game: Any, seat: str) -> None:
        self._game, players = game, {str(each): each for each in game.possible_agents}
        if seat != ANY_SEAT and seat not in players:
            hint = suggest(seat, [*players, ANY_SEAT])
            raise ConfigError(f"the game has no player {seat}. {hint}", "env.seat")
        self._seats = [*players.values()] if seat == ANY_SEAT else [players[seat]]
        spaces = [(game.observation_space(each), game.action_space(each)) for each in self._seats]
        if any(each != spaces[0] for each in spaces):
            names = ", ".join(players)
            raise ConfigError(f"the players' spaces differ. Choose from: {names}.", "env.seat")
        self.observation_space, self.action_space = spaces[0]
        self.metadata, self.render_mode = game.metadata, getattr(game, "render_mode", None)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        for _ in range(_MOST_DEALS):  # A hand of cards may end before the player's first turn.
            self._player = self._seats[self.np_random.integers(len(self._seats))]
            self._game.reset(seed=self._draw_seed(), options=options)
            seen, _, terminated, truncated, info = self._await_turn()
            if not (terminated or truncated):
                return seen, info
        raise RunError(f"env.seat: the player had no turn in {_MOST_DEALS} games.")

    def step(self, action: Any) -> _Step:
        self._game.step(action)
        return self._await_turn()

    def render(self) -> Any:
        return self._game.render()

    def close(self) -> None:
        self._game.close()

    def _await_turn(self) -> _Step:
        while self._game.agent_selection != self._player:
            seen, _, terminated, truncated, info = self._game.last()
            self._game.step(None if terminated or truncated else self._random_move(seen, info))
        step: _Step = self._game.last()
        return step

    def _random_move(self, seen: Any, info: Mapping[str, Any]) -> Any:
        space = self._game.action_space(self._game.agent_selection)
        mask = seen[MASK] if isinstance(seen, Mapping) and MASK in seen else info.get(MASK)
        if mask is not None and isinstance(space, Discrete):
            return int(space.start + self.np_random.choice(np.flatnonzero(mask)))
        space.seed(self._draw_seed())
        return space.sample(mask)

    def _draw_seed(self) -> int:
        return int(self.np_random.integers(2**31))
