"""Format 1's config.yaml was written as YAML 1.1, with some text that now needs quotes bare."""

from typing import Any

from ...config.scalars import Spelled


def upgrade_config(node: Any) -> None:
    for key, value in list(node.items() if isinstance(node, dict) else enumerate(node)):
        if isinstance(value, dict | list):
            upgrade_config(value)
        elif isinstance(value, Spelled) and (isinstance(value, str) or value.text[:2] == "0o"):
            node[key] = value.text
