"""Finds all that a config could make us run, even if nobody has validated it."""

import contextlib
import re
from pathlib import Path
from typing import Any

from ...algos.config import BUILT_IN_COMPONENTS
from ...common.handover import FACTORY
from ...contracts import ConfigError
from ...envs.wrappers import SHORT_NAMES
from ..config.references import environment_hidden, resolve
from ..config.trees import Keys, dotted, is_below, scalars
from ..config.yaml_files import Tree

# A dotted key, without the places in lists, and what it names.
Code = set[tuple[str, str]]

_PACKAGE = Path(__file__).parents[2]
# Each of these keys may also stand at the end of a longer one, as in a search space.
_TARGETS = r"env\.wrappers|callbacks|algo\.(components|policy)|encoder|network\.(actor|critic)"
_IMPORTS = re.compile(rf"(^|\.)(entry_point|_target_|env\.id|algo\.name|{_TARGETS})$")
_PROGRAMS = re.compile(r"(^|\.)(launcher\.(mpiexec(_args)?|hostfile|setup)|allow_pickle)(\.|$)")
# A reference here could stand for a mapping that holds any of the above.
_SECTIONS = re.compile(r"(^|\.)(algo|env|launcher|network|demonstrations|library)$")
_ARGUMENTS = re.compile(rf"(^|\.)(kwargs|per_env|{_TARGETS})\.")
_IMPORT_PATH = re.compile(r"[A-Za-z_][\w.]*:[A-Za-z_][\w./-]*")
_OUR_TASK = re.compile(r"drillbook\.(envs\.tasks(?:\.\w+)+):(\w+)")
_PETTINGZOO_TASK = re.compile(r"(mpe2|pettingzoo\.\w+)\.\w+_v\d+|\w+/[\w-]+")
# Those that only compute. Others write files, or take a function.
_GYMNASIUM_WRAPPER = re.compile(
    r"gymnasium\.wrappers(\.vector)?[.:]((Normalize|Clip|Rescale|Flatten|Filter|Reshape|Resize"
    r"|Grayscale|Dtype|Delay|FrameStack|MaxAndSkip|TimeAware|Discretize|Sticky|Repeat)"
    r"(Observation|Action|Reward)|TimeLimit|RecordEpisodeStatistics)"
)


def code_in(document: Tree) -> Code:
    """Import paths, programs and pickles. No environment variable is read."""
    found = _scan(document)
    with contextlib.suppress(ConfigError), environment_hidden():
        found |= _scan(resolve(document))
    return found


def named_code(settings: Tree) -> list[tuple[str, str]]:
    """The code among a job's resolved values, each under the dotted key that holds it."""
    library = {"env.library": settings.get("env.library")}
    found = ((key, _scan(library | {key: value})) for key, value in settings.items())
    return [(key, text) for key, code in found for at, text in sorted(code) if is_below(at, [key])]


def import_paths(document: Tree, code: Code) -> list[str]:
    """Those among some of its code, with their references followed."""
    found = set(code)
    referring = {key for key, text in code if "${" in text}
    for section in {key.partition(".")[0] for key in referring} & document.keys():
        with contextlib.suppress(ConfigError):
            resolved = _scan({section: resolve(document, section)})
            found |= {(key, text) for key, text in resolved if key in referring}
    return sorted({text for key, text in found if _IMPORTS.search(key) and "${" not in text})


def within(code: Code, *sections: str) -> Code:
    return {(key, text) for key, text in code if is_below(key, sections)}


def _scan(document: Tree) -> Code:
    values = [(_key(path), value) for path, value in scalars(document)]
    takes_modules = any(
        key.endswith("library") and re.search(r"pettingzoo|\$", str(value).lower())
        for key, value in values
    )
    code = {(key, str(value)) for key, value in values if _is_code(key, value, takes_modules)}
    if any(key.endswith("allow_pickle") for key, _ in code):
        code |= {(key, str(value)) for key, value in values if key.endswith("demonstrations.file")}
    return code


def _is_code(key: str, value: Any, takes_modules: bool) -> bool:
    if value is None or value is False:
        return False
    text = str(value)
    if key.endswith("env.entry_point") and text.startswith(FACTORY) and "$" not in text:
        return False  # Only the user's own call can supply it.
    if _PROGRAMS.search(key):
        return True
    if _ARGUMENTS.search(key) and not key.endswith(("._target_", ".entry_point")):
        return bool(_IMPORT_PATH.fullmatch(text))
    if key in ("algo", "env", "launcher"):  # A choice in a group, which ./conf could supply.
        return text not in {each.stem for each in (_PACKAGE / "conf" / key).iterdir()}
    if not _IMPORTS.search(key):
        return bool(_SECTIONS.search(key)) and "${" in text
    if key.endswith("env.id"):
        plain = _PETTINGZOO_TASK if takes_modules else re.compile(r"[\w./-]+")
        return not plain.fullmatch(text)
    if key.endswith(("algo.name", "encoder")):
        return not text.isidentifier()
    if key.endswith(("algo.components", "algo.components._target_")):
        return text not in BUILT_IN_COMPONENTS
    if "env.wrappers" in key:
        return text not in SHORT_NAMES and not _GYMNASIUM_WRAPPER.fullmatch(text)
    return not (key.endswith("env.entry_point") and _is_our_task(text))


def _is_our_task(text: str) -> bool:
    """A class that the module defines, and not whatever it happens to import."""
    if not (found := _OUR_TASK.fullmatch(text)):
        return False
    file = _PACKAGE / f"{found[1].replace('.', '/')}.py"
    return file.is_file() and f"\nclass {found[2]}(" in file.read_text(encoding="utf-8")


def _key(path: Keys) -> str:
    """Without places in lists, which an override writes as `callbacks.0` or `callbacks[0]`."""
    return re.sub(r"\.-?\d+(?=\.|$)", "", dotted(path).replace("[", ".").replace("]", ""))
