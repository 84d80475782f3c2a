"""Atari games with the standard preprocessing, straight on the emulator."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from ale_py import Action, ALEInterface, ALEState, LoggerMode, roms

from ..common.imports import suggest
from ..contracts import Array, ConfigError, State
from .resize import AreaResize
from .wrappers.scores import KeepsScore


def find_game(name: str) -> str:
    """The ROM for `space_invaders`, `SpaceInvaders` or `ALE/SpaceInvaders-v5`."""
    bare = re.sub(r"^ale/|(noframeskip|deterministic)?-v\d+$|_", "", name.lower())
    games = {game.replace("_", ""): game for game in roms.get_all_rom_ids()}
    if bare not in games:
        raise ConfigError(
            f"no Atari game is called {name}. {suggest(bare, games.values())}", "env.id"
        )
    if not ALEInterface.isSupportedROM(Path(str(roms.get_rom_path(games[bare])))):
        raise ConfigError(f"the emulator cannot play {name}, which needs two players.", "env.id")
    return games[bare]


def settings_of(name: str) -> dict[str, Any]:
    """What an id with a version stands for in Gymnasium. A bare game's name has the defaults."""
    if not (version := re.search(r"-v(\d+)$", name.lower())):
        return {}
    known = {key.lower(): spec for key, spec in gymnasium.registry.items()}
    game = find_game(name).replace("_", "")
    if name.lower() == f"{game}deterministic{version[0]}" and version[1] in ("0", "4"):
        stickiness = 0.25 if version[1] == "0" else 0.0  # Gymnasium has dropped these ids.
        skip = 3 if game == "spaceinvaders" else 4
        return {"repeat_action_probability": stickiness, "frame_skip": skip}
    spec = known.get(name.lower().replace("_", "")) or known.get(f"ale/{game}{version[0]}")
    if spec is None:
        ids = (each.id for each in known.values() if each.kwargs.get("game") == find_game(name))
        raise ConfigError(f"{name} is no id of that game. {suggest(name, ids)}", "env.id")
    settings = {"repeat_action_probability": spec.kwargs["repeat_action_probability"]}
    # NoFrameskip leaves the skipping to the preprocessing, which is done here.
    return settings | ({"frame_skip": skip} if (skip := spec.kwargs["frameskip"]) != 1 else {})


class Atari(gymnasium.Env[Array, Any], KeepsScore):
    """Observations are the last grey frames, channels last.

    A lost life ends the episode for the learner, and the next `reset` carries on with the game.
    A `frame_skip` of two numbers is drawn for each step, from the first to below the second.
    """

    metadata = {"render_modes": ["rgb_array", "human"], "render_fps": 15}  # noqa: RUF012

    def __init__(
        self,
        game: str,
        frame_skip: int | Sequence[int] = 4,
        frame_stack: int = 4,
        screen_size: int = 84,
        noop_max: int = 30,
        life_loss_ends_episode: bool = True,
        clip_rewards: bool = True,
        repeat_action_probability: float = 0.0,
        full_action_space: bool = False,
        max_frames: int = 108_000,
        render_mode: str | None = None,
    ) -> None:
        ALEInterface.setLoggerMode(LoggerMode.Error)
        self.ale = ALEInterface()
        self.ale.setInt("random_seed", 0)
        # Sticky actions are drawn here instead, so that `reset(seed=…)` governs them.
        self.ale.setFloat("repeat_action_probability", 0.0)
        self.ale.setInt("max_num_frames_per_episode", max_frames)
        self.ale.setBool("display_screen", render_mode == "human")
        self.ale.loadROM(str(roms.get_rom_path(find_game(game))))
        self._new_game = self.ale.cloneState(include_rng=True)
        self._actions = (
            self.ale.getLegalActionSet() if full_action_space else self.ale.getMinimalActionSet()
        )

        self.render_mode = render_mode
        self.action_space = gymnasium.spaces.Discrete(len(self._actions))
        shape = (screen_size, screen_size, frame_stack)
        self.observation_space = gymnasium.spaces.Box(0, 255, shape, np.uint8)

        self._frame_skip = frame_skip
        self._noop_max = noop_max
        self._life_loss_ends_episode = life_loss_ends_episode
        self._clip_rewards = clip_rewards
        self._stickiness = repeat_action_probability
        self._resize = AreaResize(self.ale.getScreenDims(), (screen_size, screen_size))
        self._screens = np.zeros((2, *self.ale.getScreenDims()), np.uint8)
        self._stack = np.zeros(shape, np.uint8)
        self._held = Action.NOOP

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self._held = Action.NOOP
        if not self.game_goes_on:
            self.ale.restoreState(self._new_game)
            self.raw_return = 0.0
            for _ in range(self.np_random.integers(self._noop_max) + 1 if self._noop_max else 0):
                self.raw_return += self.ale.act(Action.NOOP)
        self.game_goes_on = False
        self._play(Action.NOOP)
        if Action.FIRE in self._actions:  # Some games wait for it, and then for a move.
            self._play(Action.FIRE)
            self._play(self._actions[2])
        self._stack[:] = self._frame()[..., None]
        return self._stack.copy(), {}

    def step(self, action: int) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        lives = self.ale.lives()
        reward = self._play(self._actions[action])
        flat = self._stack.reshape(-1)
        flat[:-1] = flat[1:]  # Moves every pixel's frames down by one.
        self._stack[..., -1] = self._frame()
        game_over = self.ale.game_over(with_truncation=False)
        truncated = self.ale.game_truncated()
        lost_life = self._life_loss_ends_episode and 0 < self.ale.lives() < lives
        self.game_goes_on = lost_life and not (game_over or truncated)
        if self._clip_rewards:
            reward = (reward > 0) - (reward < 0)
        return self._stack.copy(), reward, game_over or lost_life, truncated, {}

    def render(self) -> Any:
        return self.ale.getScreenRGB()

    def state_dict(self) -> State:
        """What a `reset` carries over from the episode before."""
        if not self.game_goes_on:
            return {}
        emulator = self.ale.cloneState(include_rng=True).serialize()
        return {"emulator": np.frombuffer(emulator, np.uint8), "score": self.raw_return}

    def load_state_dict(self, state: State) -> None:
        self.game_goes_on = bool(state)
        if state:
            self.ale.restoreState(ALEState(state["emulator"].tobytes()))
            self.raw_return = state["score"]

    def _play(self, action: Action) -> int:
        reward, skip = 0, self._frame_skip
        frames = skip if isinstance(skip, int) else int(self.np_random.integers(skip[0], skip[1]))
        for remaining in reversed(range(frames)):
            if not self._stickiness or self.np_random.random() >= self._stickiness:
                self._held = action
            reward += self.ale.act(self._held)
            if remaining < 2:
                self.ale.getScreenGrayscale(self._screens[remaining])
        self.raw_return += reward
        return reward

    def _frame(self) -> Array:
        # Sprites flicker, so a frame is the brighter of the last two screens.
        screen = np.maximum(self._screens[0], self._screens[1], out=self._screens[0])
        return self._resize(screen)
