"""What a resume changed. Format 1 kept only its command, which names the keys."""

import shlex
from collections.abc import Mapping
from typing import Any


def changes_of_resume(resume: Mapping[str, Any], config: Mapping[str, Any]) -> dict[str, Any]:
    """Each key's values before and after. `config` is the run's latest, by dotted key."""
    if "changed" in resume:
        return dict(resume["changed"])
    overrides = shlex.split(resume.get("command", ""))[3:]  # After `drillbook resume DIR`.
    keys = (override.partition("=")[0].lstrip("+~") for override in overrides)
    return {key: ("?", config.get(key)) for key in keys}
