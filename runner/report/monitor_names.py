"""Tells from their names which monitor files are one run's workers, and which runs are seeds.

A number is taken for a setting's value unless the name, or the numbers beside it, say otherwise.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from ..config.registry import BUILT_IN

_SEED = re.compile(r"[-_/,]?(?<![a-z])(?:seeds?|runs?|reps?|repeats?)[-_=/ ]?\d+(?![.\d])", re.I)
_CLOSING_NUMBER = re.compile(r"(.*)(?<!\de)([-_/])(\d+)", re.DOTALL)
_ALGORITHMS = (
    *BUILT_IN,
    *("acer", "ars", "crossq", "deepq", "gail", "her", "ppo1", "ppo2", "qrdqn", "tqc"),
    *("maskableppo", "recurrentppo"),
)


def workers_by_run(files: Sequence[Path]) -> dict[Path, list[Path]]:
    """One folder's files, under the folder or, if it holds several runs, under a name in it."""
    names = {file: re.sub(r"[._]?monitor\.\w+$", "", file.name, flags=re.I) for file in files}
    by_stem = defaultdict(list)
    for file, name in names.items():
        by_stem[re.sub(r"[-_.\d]+$", "", name)].append(file)
    runs = defaultdict(list)
    for stem, alike in by_stem.items():
        numbers = [re.findall(r"\d+", names[file].removeprefix(stem)) for file in alike]
        indices = [int(each[-1]) for each in numbers if each]
        are_workers = not stem or (
            0 in indices and _have_no_gap(indices) and not _SEED.search(names[alike[-1]])
        )
        for file in alike:
            runs[file.parent / (stem if are_workers else names[file])].append(file)
    return dict(runs) if len(runs) > 1 else {files[0].parent: list(files)}


def without_seeds(env_ids: Mapping[Path, str | None]) -> dict[Path, str]:
    """Each run's path without what only tells its seed. `env_ids` has the env of each."""
    settings = {run: _SEED.sub("", run.absolute().as_posix()) or "/" for run in env_ids}
    counted: dict[tuple[str, str], dict[Path, int]] = defaultdict(dict)
    for run, setting in settings.items():
        names_its_seed = _SEED.search(run.name)
        if not names_its_seed and (match := _CLOSING_NUMBER.fullmatch(setting)):
            counted[match[1], match[2]][run] = int(match[3])
    for (stem, separator), numbers in counted.items():
        # As Stable-Baselines3 and its zoo count their runs: PPO_1, or CartPole-v1_1.
        follows_a_name = all(_ends_in_a_name(stem, env_ids[run]) for run in numbers)
        is_index = separator == "/" and (0 in numbers.values() or stem[-1:].isdigit())
        if stem and (follows_a_name or is_index) and _have_no_gap(numbers.values()):
            settings |= dict.fromkeys(numbers, stem)
    return settings


def _ends_in_a_name(stem: str, env_id: str | None) -> bool:
    env = (env_id or "").replace("/", "-")
    names = filter(None, (*_ALGORITHMS, env, re.sub(r"-v\d+$", "", env)))
    return any(re.search(rf"(?<![a-z]){re.escape(name)}$", stem, re.I) for name in names)


def _have_no_gap(numbers: Iterable[int]) -> bool:
    distinct = set(numbers)
    return max(distinct) - min(distinct) == len(distinct) - 1
