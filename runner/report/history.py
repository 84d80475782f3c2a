"""What a run really trained with: its config, the code and data behind it, and their changes."""

import json
from collections.abc import Mapping
from typing import Any

from ..config.schema import BUDGETS
from ..storage.upgrade.resumes import changes_of_resume

_CODE = {"env.code": "env_code", "algo.code": "algo_code"}  # By their names in run.json.
# These follow the key of a reference, and of a data file.
VALUE_DIGEST, CONTENT_DIGEST = ".digest", ".content"
_DIGEST_LENGTH = 8
DATA = "data.path"


class Story(str):
    """The values that a key has had, such as `10→30 at step 2,048`."""


def settings_over_time(config: dict[str, Any], info: Mapping[str, Any]) -> dict[str, Any]:
    """The config by dotted key, with digests. A value that a resume changed is its whole story."""
    resumes = info.get("resumes", [])
    changes = [changes_of_resume(resume, config) for resume in resumes]
    first = {key: before for change in reversed(changes) for key, (before, _) in change.items()}
    first |= _digests(info)
    timelines = {key: [(0, value)] for key, value in first.items()}
    latest = dict(first)
    for resume, change in zip(resumes, changes, strict=True):
        latest |= {key: after for key, (_, after) in change.items()} | _digests(resume)
        for key, value in latest.items():
            # A resume from an earlier checkpoint undoes whatever came after that.
            timeline = [each for each in timelines.get(key, []) if each[0] < resume["steps"]]
            if not timeline or timeline[-1][1] != value:
                timeline.append((resume["steps"], value))
            timelines[key] = timeline
    return config | {
        key: _story(key, timeline) if timeline[1:] else timeline[0][1]
        for key, timeline in timelines.items()
        # A digest that only a resume recorded says nothing about the run's start.
        if timeline[1:] or (key not in config and timeline[0][0] == 0 and is_digest(key))
    }


def shown(value: Any) -> str:
    """A config value as one would type it."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _digests(record: Mapping[str, Any]) -> dict[str, str]:
    identity = record.get("identity") or {}
    digests = {key: identity.get(name) for key, name in _CODE.items()}
    for part, suffix in (("references", VALUE_DIGEST), ("files", CONTENT_DIGEST)):
        digests |= {key + suffix: digest for key, digest in identity.get(part, {}).items()}
    if data := record.get("data"):  # Of the arrays, so it is the same in any format.
        digests[DATA + CONTENT_DIGEST] = data.get("sha256")
    return {key: digest[-_DIGEST_LENGTH:] for key, digest in digests.items() if digest}


def is_digest(key: str) -> bool:
    return key in _CODE or key.endswith((VALUE_DIGEST, CONTENT_DIGEST))


def _story(key: str, timeline: list[tuple[int, Any]]) -> Story:
    (_, first), *later = timeline
    # Seeds that were all given longer stay one setting, wherever each of them had stopped.
    is_limit = key in BUDGETS or key.startswith("stop.")
    ends = (shown(value) + f" at step {steps:,}" * (not is_limit) for steps, value in later)
    return Story("→".join([shown(first), *ends]))
