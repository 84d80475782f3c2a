"""Keys that format 2 added, with the values that change nothing.

With them, `diff` and `report` take a stored run and a new one of its command for one setting.
"""

from ....contracts import State
from .algos import our_network


def upgrade_config(document: State) -> None:
    document.setdefault("init_checkpoint", "latest")
    document.get("algo", {}).setdefault("components", [])
    document.get("env", {}).setdefault("seat", None)
    if not (network := our_network(document)):
        return
    if {"gae_lambda", "critics"} & document["algo"].keys():
        document["algo"].setdefault("critic_only", [])
    of_both: State = {"actor": None, "critic": None, "numeric": [], "unhidden": []}
    on_policy: State = {"action_layer": 0, "layer_norm": False, "output_init": None}
    off_policy: State = {"init": "torch", "log_std": None, "noisy": False, "shared": False}
    off_policy |= {"memory": "none", "memory_size": 64, "second_value": []}
    off_policy["phases"] = {"starts": [], "feature": -1, "key": None}
    for key, value in (of_both | on_policy | off_policy).items():
        network.setdefault(key, value)
