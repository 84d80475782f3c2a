"""Puts a report's files in its folder, with none lost and none of an earlier report left there."""

import filecmp
import json
import os
from pathlib import Path

from ...contracts import ConfigError
from ..storage.atomic import next_superseded

PAGE, SUMMARY = "index.html", "summary.json"


def move_in(draft: Path, folder: Path, keeps_earlier: bool) -> Path | None:
    """Move the files of `draft` to `folder`. Returns where an earlier report went, if one did."""
    # The summary lists a report's files, so it is the first to come and the last to go.
    names = sorted((file.name for file in draft.iterdir()), key=lambda name: name != SUMMARY)
    earlier = _earlier_report(folder)
    for name in names:
        if name not in earlier and os.path.lexists(folder / name):
            raise ConfigError(
                f"{folder / name} is not part of an earlier report, and would be overwritten. "
                "Move it, or choose another folder with --out."
            )
    archive = None
    if not keeps_earlier:
        for name in set(earlier) - set(names):
            (folder / name).unlink()
    elif filecmp.cmpfiles(draft, folder, earlier, shallow=False)[0] != earlier:
        archive = next_superseded(folder)
        archive.mkdir(parents=True)
        for name in earlier:
            (folder / name).rename(archive / name)
    for name in names:
        (draft / name).replace(folder / name)
    return archive


def _earlier_report(folder: Path) -> list[str]:
    try:
        summary = json.loads((folder / SUMMARY).read_bytes())
        figures = [name for env in summary["envs"] for name in env["figures"]]
        listed = {PAGE, *figures, *summary.get("files", ())} - {SUMMARY}
    except (OSError, ValueError, TypeError, KeyError):
        return []
    return [*(file.name for file in folder.iterdir() if file.name in listed), SUMMARY]
