"""Format 2 stores an off-policy learner's state by the attributes that hold it."""

from ....contracts import State
from .algos import nested


def upgrade_state(state: State) -> None:
    learner = state.get("algorithm", {})
    if "trainers" in learner:
        state["algorithm"] = {"attributes": _attributes(learner)}
    elif learner.keys() == {"iteration", "updates", "optimizer"}:  # Meta-TD3's.
        learner["optimizer_state"] = learner.pop("optimizer")
        state["algorithm"] = {"attributes": learner}
    for own in state.get("algorithm_envs", {}).values():
        if "chosen_goals" in own:
            own["components.value_disagreement.chosen_goals"] = own.pop("chosen_goals")


def _attributes(learner: State) -> State:
    attributes = {
        "steps": learner["steps"],
        "target": nested(learner["target"]),
        "info_shapes": learner["info_shapes"],
        "trainer": {"updates": learner["updates"], "updaters": learner["trainers"]},
        "components": {},
    }
    if std := learner.get("weight_std"):
        attributes["parameter_noise"] = {"std": std}
    if checksums := learner.get("demonstrations"):
        attributes["components"]["demonstrations"] = {"checksums": checksums}
    if ensemble := learner.get("ensemble"):
        trainer = {"updates": ensemble["steps"], "updaters": {"ensemble": ensemble}}
        attributes["components"]["value_disagreement"] = {"trainer": trainer}
    return attributes
