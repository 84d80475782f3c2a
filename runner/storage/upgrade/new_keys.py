"""Keys that format 2 added, with their defaults, which change nothing.

With them, `diff` and `report` take a stored run and a new one of its command for one setting.
"""

from ....algos.config import AlgoConfig, OnPolicyConfig
from ....algos.q_learning.config import OffPolicyConfig
from ....contracts import State
from ...config.defaults import defaults_of, schema_with
from ...config.registry import BUILT_IN, config_class
from ...config.trees import merged


def upgrade_config(document: State) -> None:
    if isinstance(algo := document.get("algo"), dict):
        document.update(merged(defaults_of(schema_with(_known_class(algo))), document))


def _known_class(algo: State) -> type:
    """A user's own is not imported, but its keys tell which of ours it builds on."""
    if algo.get("name") in BUILT_IN and not algo.get("entry_point"):
        return config_class(algo["name"], None)
    if {"gae_lambda", "hard_seeds"} <= algo.keys():
        return OnPolicyConfig
    return OffPolicyConfig if {"collect_steps", "replay"} <= algo.keys() else AlgoConfig
