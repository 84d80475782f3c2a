"""How far a run has come. Every rank holds the same copy."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean

from ...contracts import Episode, Metrics, State
from ..config.schema import RunConfig
from .start_order import StartOrder

ACTIVITIES = ("envs", "acting", "learning", "waiting", "logging", "other")


@dataclass
class Progress:
    steps: int = 0
    iterations: int = 0
    episodes: int = 0
    env_restarts: int = 0
    # Rank 0's seconds of training by activity. Evaluating and compiling are left out.
    times: dict[str, float] = field(default_factory=lambda: dict.fromkeys(ACTIVITIES, 0.0))
    window: list[Episode] = field(default_factory=list)
    # For `stop.mean_return`: a window of returns in the order of their episodes' start.
    order: StartOrder = field(default_factory=StartOrder)
    returns_in_order: list[float] = field(default_factory=list)
    eval_return: float | None = None
    best_return: float | None = None
    best_steps: int | None = None
    evaluations_since_best: int = 0
    # Why a callback asked to finish, and under which budget: another budget lifts the request.
    request: tuple[str, tuple[str, float]] | None = None

    @property
    def seconds(self) -> float:
        return sum(self.times.values())

    def share_of_budget(self, config: RunConfig) -> float:
        unit, amount = config.budget
        return float(getattr(self, unit) / amount)

    def reason_to_finish(self, config: RunConfig) -> str | None:
        stop = config.stop
        if self.share_of_budget(config) >= 1:
            return "the budget is used"
        if stop.mean_return is not None:
            score = self.eval_return if config.eval.every else self._full_window_return(config)
            if score is not None and score >= stop.mean_return:
                return f"stop.mean_return={stop.mean_return:g} is reached"
        if stop.episodes and self.episodes >= stop.episodes:
            return f"stop.episodes={stop.episodes} is reached"
        if stop.seconds and self.seconds >= stop.seconds:
            return f"stop.seconds={stop.seconds:g} is reached"
        if stop.patience and self.evaluations_since_best >= stop.patience:
            return f"stop.patience={stop.patience} evaluations brought no improvement"
        if self.request and self.request[1] == config.budget:
            return self.request[0]
        return None

    def _full_window_return(self, config: RunConfig) -> float | None:
        windows = [[each.score for each in self.window]]
        if self.order.ends:
            windows.append(self.returns_in_order)
        size = config.log.window
        is_full = all(len(each) >= size for each in windows)
        return min(fmean(each[-size:]) for each in windows) if is_full else None

    def note_episodes(self, episodes: list[Episode], config: RunConfig) -> None:
        self.episodes += len(episodes)
        self.window = (self.window + episodes)[-config.log.window :]
        if episodes and config.stop.mean_return is not None and not config.eval.every:
            ready = self.order.pass_on(((each, each.score) for each in episodes), config.num_envs)
            self.returns_in_order = (self.returns_in_order + ready)[-config.log.window :]

    def note_evaluation(self, mean_return: float) -> None:
        self.eval_return = mean_return
        self.evaluations_since_best += 1
        if self.best_return is None or mean_return > self.best_return:
            self.best_return, self.best_steps = mean_return, self.steps
            self.evaluations_since_best = 0

    def metrics(self, config: RunConfig) -> Metrics:
        seconds = self.seconds
        row = {"steps": self.steps, "time": seconds, "sps": self.steps / seconds}
        row["episodes"] = self.episodes
        for name, value in summarize(self.window, config.log.info).items():
            row[name if name.startswith("info/") else f"episode/{name}"] = value
        if config.env.on_timeout == "restart":
            row["env/restarts"] = self.env_restarts
        return row | {f"time/{name}": spent / seconds for name, spent in self.times.items()}

    def state_dict(self) -> State:
        return dataclasses.asdict(self)

    @classmethod
    def from_state(cls, state: State) -> "Progress":
        window = [Episode(**each) for each in state["window"]]
        return cls(**{**state, "window": window, "order": StartOrder(**state["order"])})


def summarize(episodes: Sequence[Episode], info_keys: list[str]) -> Metrics:
    """Means over the episodes, of whatever they have."""
    before = [getattr(each, "return_before", None) for each in episodes]
    columns: dict[str, list[float]] = {
        "return": [each.score for each in episodes],
        "return_before": [each for each in before if each is not None],
        "length": [each.length for each in episodes],
    }
    if any(each.success_any_step is not None for each in episodes):
        # Where some episodes tell of success, one that does not, as when it was cut, had none.
        columns["success_rate"] = [each.success or 0.0 for each in episodes]
        columns["success_rate_at_end"] = columns["success_rate"]
        columns["success_rate_any_step"] = [each.success_any_step or 0.0 for each in episodes]
    for key in info_keys:
        totals = [each.totals[key] for each in episodes if key in each.totals]
        columns[f"info/{key}"] = [each.info[key] for each in episodes if key in each.info]
        columns[f"info/{key}/last"] = [last for last, _, _ in totals]
        # An episode in which no step gave it has the sum 0.
        columns[f"info/{key}/sum"] = (
            [sum(each[1] for each in totals) / len(episodes)] if totals else []
        )
        columns[f"info/{key}/max"] = [most for _, _, most in totals]
    return {name: fmean(values) for name, values in columns.items() if values}
