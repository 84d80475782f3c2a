"""How far a run has come. Every rank holds the same copy."""

import dataclasses
from dataclasses import dataclass, field
from statistics import fmean

from ...contracts import Episode, Metrics, State
from ..config.objective_schema import ObjectiveConfig
from ..config.schema import RunConfig
from .episode_metrics import summarize
from .signs import Signs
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
    # The objective's score in the latest row that was judged, if that was within the limits.
    score: float | None = None
    best_score: float | None = None
    best_steps: int | None = None
    evaluations_since_best: int = 0
    # The score of a last row that only the run's end had judged, while that is the best. It is
    # kept apart, so that the stopping rules of an extended run see what an unbroken run's would.
    best_final_score: float | None = None
    signs: Signs = field(default_factory=Signs)
    # Why a callback asked to finish, and under which budget: another budget lifts the request.
    request: tuple[str, tuple[str, float]] | None = None

    @property
    def seconds(self) -> float:
        return sum(self.times.values())

    def share_of_budget(self, config: RunConfig) -> float:
        unit, amount = config.budget
        return float(getattr(self, unit) / amount)

    def reason_to_finish(self, config: RunConfig) -> str | None:
        stop, objective = config.stop, config.objective
        if self.share_of_budget(config) >= 1:
            return "the budget is used"
        is_within_limits = self.score is not None or not objective.limited
        if stop.mean_return is not None and is_within_limits:
            score = self.eval_return if config.eval.every else self._full_window_return(config)
            if score is not None and score >= stop.mean_return:
                return f"stop.mean_return={stop.mean_return:g} is reached"
        if stop.score is not None and not objective.beats(stop.score, self.score):
            return f"{objective.metric} has reached stop.score={stop.score:g}"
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
        if not episodes:
            return
        self.episodes += len(episodes)
        self.signs.note_episodes(episodes)
        self.window = (self.window + episodes)[-config.log.window :]
        if config.stop.mean_return is not None and not config.eval.every:
            ready = self.order.pass_on(((each, each.score) for each in episodes), config.num_envs)
            self.returns_in_order = (self.returns_in_order + ready)[-config.log.window :]

    def judge(self, row: Metrics, config: RunConfig) -> None:
        """Goes by the row, if it has all that the objective needs."""
        objective = config.objective
        is_too_early = objective.needs_episodes and len(self.window) < config.log.window
        if is_too_early or objective.missing_in(row):
            return
        score = objective.score_of(row)
        if self.iterations:  # The policy that a run starts from can be its best, but not end it.
            self.score = score
        if score is not None and objective.beats(score, self.best_score):
            self.best_score, self.evaluations_since_best = score, 0
            if objective.beats(score, self.best_final_score):
                self.best_steps, self.best_final_score = self.steps, None
        elif self.best_score is not None:
            self.evaluations_since_best += 1

    def judge_last(self, row: Metrics, objective: ObjectiveConfig) -> None:
        if (score := objective.score_of(row)) is not None and objective.beats(score, self.best):
            self.best_steps, self.best_final_score = self.steps, score

    @property
    def best(self) -> float | None:
        """The score at `best_steps`."""
        return self.best_score if self.best_final_score is None else self.best_final_score

    def metrics(self, config: RunConfig) -> Metrics:
        seconds, divisor = self.seconds, self.seconds or 1.0
        row = {"steps": self.steps, "time": seconds, "sps": self.steps / divisor}
        row["episodes"] = self.episodes
        if config.iterations:
            row["iterations"] = self.iterations
        for name, value in summarize(self.window, config.log.info).items():
            row[name if name.startswith("info/") else f"episode/{name}"] = value
        if config.env.on_timeout == "restart":
            row["env/restarts"] = self.env_restarts
        return row | {f"time/{name}": spent / divisor for name, spent in self.times.items()}

    def state_dict(self) -> State:
        return dataclasses.asdict(self)

    @classmethod
    def from_state(cls, state: State) -> "Progress":
        window = [Episode(**each) for each in state["window"]]
        order, signs = StartOrder(**state["order"]), Signs(**state.get("signs", {}))
        return cls(**{**state, "window": window, "order": order, "signs": signs})
