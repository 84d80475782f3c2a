"""What format 2 changed about on-policy learners: teams' name, and state by attribute."""

from collections.abc import Callable

from ....contracts import PRESENT, State
from ....envs.tasks import is_team
from .algos import nested, stored_parts

_NO_TEAM: State = {"shared_actor": True, "shared_critic": True, "central_critic": False}
_NO_TEAM |= {"valid_coef": 0, "blocking_coef": 0, "cloning": 0}


def upgrade_config(document: State, stored_spaces: Callable[[], State | None]) -> None:
    """PPO had the section for agents, and also trained teams."""
    algo, env = document.get("algo", {}), document.get("env", {})
    if algo.get("name") == "ippo" or not {"agents", "clip"} <= algo.keys():
        return
    spaces = stored_spaces()
    has_agents = (
        algo["agents"] != _NO_TEAM
        or is_team(env.get("library"), env.get("entry_point"))
        or (spaces and (PRESENT,) in dict(stored_parts(spaces["observation"])))
    )
    if not has_agents:
        del algo["agents"]
    elif algo["name"] == "ppo":
        algo["name"] = "ippo"


def upgrade_state(state: State) -> None:
    """A user's learner may have keys of its own beside ours, which stay where they are."""
    policy, learner = state.get("policy", {}), state.get("algorithm", {})
    predictor = {key: policy.pop(key) for key in list(policy) if key.startswith("predictor.")}
    if "return_moments" not in learner:
        return
    algo = (state["config"] or {}).get("algo", {})
    attributes = learner["attributes"] = {
        "iteration": learner.pop("iteration"),
        "updater": learner.pop("updater"),
        "reward_scaler": {"moments": {"sums": learner.pop("return_moments")}},
        "components": {
            "hard_seeds": {"seeds": learner.pop("hard_seeds")},
            "prediction": nested(predictor),
        },
    }
    by_env = state.get("algorithm_envs", {}).values()
    for own in by_env:
        own["reward_scaler.running"] = own.pop("running_return")
    if "adapted_lr" in learner:  # PPO
        attributes |= {"_adapted_lr": learner.pop("adapted_lr"), "_first_lr": algo.get("lr")}
        if algo.get("value_lr"):  # Each weight's factor on the learning rate came first.
            del attributes["updater"]["optimizer"][0]
    if "factors" in learner and "invert_every" in algo:  # ACKTR
        attributes["_flat_factors"] = learner.pop("factors")
    if "past" in learner and "reuse" in algo:  # TRPO
        attributes["past_gradients"] = learner.pop("past")
        for own in by_env:
            own["past_gradients.observations"] = [own.pop("past")]
