"""Tab completion, with the commands of Hydra's: `-sc install=SHELL`, `uninstall` and `query`."""

import argparse
import contextlib
import itertools
import os
import re
import shlex
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from ..contracts import ConfigError
from .config.compose import Composer
from .config.defaults import defaults_of, schema_with
from .config.folders import GROUPS, choices, config_folders
from .config.overrides import value_text
from .config.registry import BUILT_IN, config_class
from .config.trees import flat, merged

# Bash splits a word at `=`, and wants only what follows it.
_BASH = """\
_drillbook_complete() {
    local line=${COMP_LINE:0:$COMP_POINT} IFS=$'\\n'
    [[ $line == "%(typed)s "* ]] || return
    local word=${line##* }
    COMPREPLY=($(COMP_LINE=$line %(typed)s -sc query=bash 2>/dev/null | tr ' ' '\\n'))
    if [[ $word == *=* && $COMP_WORDBREAKS == *=* ]]; then
        COMPREPLY=("${COMPREPLY[@]#*=}")
    fi
}
complete -o nospace -o default -F _drillbook_complete %(name)s"""
_FISH = """\
complete -c %(name)s -n 'string match -q -- "%(typed)s *" (commandline -cp)' \\
    -a '(COMP_LINE=(commandline -cp) %(typed)s -sc query=fish)'"""
_SCRIPTS = {
    "install=bash": _BASH,
    "install=zsh": f"autoload -Uz bashcompinit && bashcompinit\n{_BASH}",
    "install=fish": _FISH,
    "uninstall=bash": "complete -r %(name)s; unset -f _drillbook_complete",
    "uninstall=zsh": "compdef -d %(name)s; unset -f _drillbook_complete",
    "uninstall=fish": "complete -e -c %(name)s",
}
_Parsers = Callable[[str], argparse.ArgumentParser]


class _ImportsNothing(Composer):
    imports_learners = False


def complete(request: str, commands: Sequence[str], parser_of: _Parsers) -> str:
    """A script for the shell, or the words that may end the line in `COMP_LINE`."""
    if re.fullmatch("query=(bash|zsh|fish)", request):
        found = _candidates(os.environ.get("COMP_LINE", ""), commands, parser_of)
        return ("\n" if request.endswith("fish") else " ").join(sorted(found))
    if request not in _SCRIPTS:
        raise ConfigError("add install=SHELL or uninstall=SHELL, for bash, zsh or fish.", "-sc")
    typed = ["python", sys.argv[0]] if sys.argv[0].endswith("run.py") else ["drillbook"]
    return _SCRIPTS[request] % {"name": typed[0], "typed": shlex.join(typed)}


def _candidates(line: str, commands: Sequence[str], parser_of: _Parsers) -> set[str]:
    *before, word = re.split(r"\s+", line.lstrip())
    script = next((at for at, each in enumerate(before[:2]) if each.endswith("run.py")), None)
    before = before[1:] if script is None else ["train", *before[script + 1 :]]
    if not before:
        return {each for each in commands if each.startswith(word)}
    if before[0] not in commands:
        return set()
    parser = parser_of(before[0])
    flags = parser._option_string_actions
    known: set[str] = set()
    if word.startswith("-"):
        known = {flag for flag, action in flags.items() if action.help != argparse.SUPPRESS}
    elif (action := flags.get(before[-1])) and action.nargs != 0:
        known = set(map(str, action.choices or ()))
    elif "--cfg" in flags or (before[0] in ("resume", "eval") and before[1:]):
        with contextlib.suppress(ConfigError):
            known = _overrides(before[1:], word, "--cfg" in flags)
    return {each for each in known if each.startswith(word)}


def _overrides(before: Sequence[str], word: str, has_groups: bool) -> set[str]:
    """Groups, their choices, the next part of a key, or a key's present value."""
    pairs = itertools.pairwise(before)
    folders = [Path(folder) for flag, folder in pairs if flag in ("-cd", "--config-dir")]
    composer = _ImportsNothing(config_folders(folders))
    key, is_value, begun = word.partition("=")
    plus = "+" * (len(key) - len(key.lstrip("+")))
    if is_value and key.lstrip("+") in GROUPS:
        earlier = begun[: begun.rfind(",") + 1]
        return {f"{key}={earlier}{each}" for each in choices(composer.files, key.lstrip("+"))}
    if is_value and begun.startswith((".", "/")):
        folder = begun[: begun.rfind("/") + 1]
        return {f"{key}={folder}{each.name}" for each in Path(folder).glob("*")}
    values = _values(composer, before)
    if is_value:
        value = values.get(key.lstrip("+"))
        both = [True, False] if isinstance(value, bool) else [value]
        texts = (value_text(each) for each in both if isinstance(each, int | float | str))
        return {f"{key}={text}" for text in texts if " " not in text}
    names = [f"{plus}{name}=" for name in (*values, *(GROUPS if has_groups else ()))]
    return {
        word + re.split(r"(?<=\.)", each[len(word) :])[0] for each in names if each.startswith(word)
    }


def _values(composer: Composer, before: Sequence[str]) -> dict[str, object]:
    """Those of the line so far. Of an axis the first value counts."""
    lines = [
        re.sub(r"^([^\[{]*?),.*", r"\1", each) for each in before if re.match(r"[^-].*=", each)
    ]
    tree = composer.compose(lines).tree
    name = tree["algo"].get("name")
    algo: type = config_class(name if name in BUILT_IN else "ppo", None)
    defaults = defaults_of(schema_with(algo))
    folders = dict.fromkeys(("hydra.run.dir", "hydra.sweep.dir", "hydra.sweep.subdir"))
    return flat(merged(defaults, tree)) | folders
