"""Draws a run's success, its ensemble's disagreement and its latest goals over its maze."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...contracts import Array, ConfigError
from ..config.schema import RunConfig
from ..config.trees import flat
from ..config.validation import validate
from ..storage.run_folder import RunFolder
from ..stored_policy import open_policy
from ..user_code.named import code_in
from .history import shown
from .runs import StoredRun

_MAZE = "drillbook.envs.tasks.maze:Maze"
_SECTIONS = ("algo", "env", "eval")  # All that is read of the config.
_CHOSEN_GOALS = "components.value_disagreement.chosen_goals"
_EXTENT = (-1, 1, 1, -1)


@dataclass(frozen=True)
class MazeView:
    walls: Array
    start: Array
    # For each free cell, row by row.
    success: Array
    disagreement: Array
    chosen_goals: Array


def chooses_maze_goals(run: StoredRun) -> bool:
    config = run.config
    return (
        config.get("algo.name") in ("ddpg", "td3", "sac")
        and bool(config.get("algo.vds.members"))
        and config.get("env.entry_point") == _MAZE
        and not config.get("env.wrappers")
    )


def _plain_config(folder: RunFolder) -> RunConfig:
    """The config, if using it neither imports what it names nor reads the environment."""
    document = folder.read_config()
    sections = {name: document[name] for name in _SECTIONS if name in document}
    if references := [key for key, value in flat(sections).items() if "${" in shown(value)]:
        raise ConfigError("a report resolves no reference.", references[0])
    if code := code_in(sections):
        raise ConfigError("a report imports no code that a run names.", min(code)[0])
    return validate(sections)


def view_of(run: StoredRun) -> MazeView:
    from ...algos.actor_critic.config import ActorCriticConfig
    from ...algos.actor_critic.policy import ContinuousPolicy
    from ...algos.components.value_disagreement import value_variance
    from ...contracts import EpisodeStart
    from ...envs.group import GroupSpec
    from ...envs.vector import VectorEnvs

    folder = RunFolder(run.path)
    config = _plain_config(folder)
    stored = open_policy(folder, False, None, trust=False)
    policy, steps = stored.policy, stored.steps
    manifest = folder.checkpoints.find(steps, with_replay=False)
    assert manifest and isinstance(policy, ContinuousPolicy)
    assert isinstance(config.algo, ActorCriticConfig)
    by_env = folder.checkpoints.load(manifest, "algorithm_envs")["algorithm_envs"]

    envs = VectorEnvs(GroupSpec(config.evaluation_env.at(0), range(1), 0))
    walls, start, goals = (envs.call(name)[0] for name in ("walls", "start", "goals"))
    act, success = policy.actor(1), []
    no_noise = 0 * policy.draw_noise(np.random.default_rng(0), 1)
    for goal in goals:
        envs.reset({0: EpisodeStart(0, goal=goal)})
        first = envs.latest.observation.copy()
        for _ in range(config.eval.max_steps):
            if envs.step(policy.to_env(act(envs.latest.observation, no_noise))):
                break
        success.append(envs.latest.reward[0] == 0)
    envs.close()
    variance = value_variance(policy, first, goals, config.algo.return_bounds)
    chosen = np.concatenate([each[_CHOSEN_GOALS] for each in by_env.values()])
    return MazeView(walls, start, np.array(success, float), np.sqrt(variance), chosen)


def maze_figure(view: MazeView, title: str, width: float) -> Figure:
    figure = Figure(figsize=(width, 0.45 * width + 0.4), layout="constrained")
    figure.suptitle(title, fontsize=10)
    (height, columns), (x, y) = view.walls.shape, view.chosen_goals.T
    counts, *_ = np.histogram2d(y, x, (height, columns), ((-1, 1), (-1, 1)))
    panels = {
        "Success at the end": (view.success, 1),
        "Disagreement (σ)": (view.disagreement, None),
        "Latest goals (count)": (counts[~view.walls], None),
    }
    for axes, (name, (values, most)) in zip(figure.subplots(1, 3), panels.items(), strict=True):
        _draw_cells(axes, view, values, most)
        axes.set_title(name, y=1, fontsize=9)
    return figure


def _draw_cells(axes: Axes, view: MazeView, values: Array, most: float | None) -> None:
    cells = np.full(view.walls.shape, np.nan)
    cells[~view.walls] = values
    image = axes.imshow(cells, extent=_EXTENT, vmin=0, vmax=most, cmap="Blues")
    axes.plot(*view.start, "o", color="#d55e00", markersize=4)
    axes.set(facecolor="#555555", xticks=[], yticks=[])
    axes.figure.colorbar(image, ax=axes, location="bottom", shrink=0.9)
