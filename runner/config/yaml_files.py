"""Reads and writes YAML 1.2, and names the line of whatever is wrong with a file."""

import functools
import io
import itertools
import re
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from omegaconf.errors import GrammarParseError
from omegaconf.grammar_parser import parse as parse_references
from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, ReusedAnchorWarning
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.reader import ReaderError
from ruamel.yaml.representer import SafeRepresenter
from ruamel.yaml.resolver import VersionedResolver
from ruamel.yaml.tag import Tag

from ...contracts import ConfigError
from .scalars import doubt_about_comma, plain, read_scalar, scalar_text
from .trees import dotted
from .yaml_limits import MAX_BYTES, check_shape

Tree = dict[str, Any]

_UNQUOTED = "tag:drillbook,2026:unquoted"
_MERGE = "tag:yaml.org,2002:merge"
# Text that no version of YAML takes for anything else.
_SAFE_TEXT = re.compile(r"(?!(?i:y|n|yes|no|on|off)$)(\./|[^\W\d]|[/$])[\w./:${} -]*")
_JOINED_KEY = re.compile(r"\s*([A-Za-z_][\w.]*)(?::(?=\S)|:\xa0| *= *)\s*(\S.*)")


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ConfigError(f"{path}: a config may have at most {MAX_BYTES:,} bytes.")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise ConfigError(f"{path}: cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ConfigError(f"{path}:{line}: the text is not UTF-8. Save it as UTF-8.") from None


def read_yaml(path: Path) -> Tree:
    """The file's mapping. References stay as they are written, and numbers know their spelling."""
    tree: Tree = _copied(_parsed(read_text(path), str(path))[0])
    return tree


def key_lines(path: Path) -> dict[str, int]:
    """The line of each dotted key in a file."""
    return dict(_parsed(read_text(path), str(path))[1])


def dump_yaml(tree: Tree) -> str:
    """Text that `read_yaml` reads back as it was, and so does a reader of YAML 1.1."""
    yaml, text = _yaml(), io.StringIO()
    yaml.dump(plain(tree), text)
    return text.getvalue()


def advice_on_joined_key(text: str) -> str | None:
    """For `lr:0.001` or `lr=0.001`, each of which YAML reads as one word."""
    if not (found := _JOINED_KEY.fullmatch(text)):
        return None
    cause = "a no-break space follows the colon" if ":\xa0" in text else "it is one word in YAML"
    return f"{cause}. Write `{found[1]}: {found[2][:40]}`, with a colon and a plain space"


class _Resolver(VersionedResolver):
    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        if kind is ScalarNode and implicit[0] and value != "<<":
            return Tag(suffix=_UNQUOTED)
        return super().resolve(kind, value, implicit)


class _Constructor(SafeConstructor):
    pass


class _Representer(SafeRepresenter):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_data(self, data: Any) -> Any:
        if isinstance(data, str):
            is_safe = _SAFE_TEXT.fullmatch(data) and type(read_scalar(data)) is str
            if is_safe and not re.search(r":( |$)| $", data):
                return ScalarNode(_UNQUOTED, data)
            style = "'" if data.isprintable() else '"'
            return self.represent_scalar("tag:yaml.org,2002:str", data, style)
        if data is None or isinstance(data, int | float):
            return ScalarNode(_UNQUOTED, scalar_text(data))
        return super().represent_data(data)


_Constructor.add_constructor(_UNQUOTED, lambda _, node: read_scalar(node.value))


def _yaml() -> YAML:
    yaml = YAML(typ="safe", pure=True)
    yaml.Resolver, yaml.Constructor, yaml.Representer = _Resolver, _Constructor, _Representer
    yaml.default_flow_style, yaml.width = False, sys.maxsize
    yaml.representer.sort_base_mapping_type_on_output = False
    return yaml


def _copied(tree: Any) -> Any:
    """Unlike `deepcopy`, this parts an alias from its anchor."""
    if isinstance(tree, dict):
        return {plain(key): _copied(value) for key, value in tree.items()}
    return list(map(_copied, tree)) if isinstance(tree, list) else tree


@functools.lru_cache(maxsize=512)
def _parsed(text: str, name: str) -> tuple[Tree, dict[str, int]]:
    yaml, lines = _yaml(), {}
    try:
        check_shape(text, name)
        with warnings.catch_warnings(action="ignore", category=ReusedAnchorWarning):
            root = yaml.compose(text)
        if root is None or root.value == "":
            return {}, {}
        if not isinstance(root, MappingNode):
            advice = advice_on_joined_key(text.splitlines()[root.start_mark.line])
            cause = advice or "a config must consist of `key: value` lines"
            raise ConfigError(f"{name}:{root.start_mark.line + 1}: {cause}.")
        for path, line, node in _walk(root, (), 1):
            lines[dotted(path)] = line
            for at, fault in _faults(node, text):
                where = f"{name}:{at.start_mark.line + 1}"
                raise ConfigError(": ".join(filter(None, (where, dotted(path), fault))))
        return yaml.constructor.construct_document(root), lines
    except MarkedYAMLError as error:
        raise ConfigError(f"{name}:{_syntax_fault(error, text)}.") from None
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise ConfigError(f"{name}:{line}: found a control character. Save it as UTF-8.") from None


def _walk(node: Node, path: tuple[Any, ...], line: int) -> Iterator[tuple[Any, int, Node]]:
    yield path, line, node
    if isinstance(node, MappingNode):
        for key, value in node.value:
            yield from _walk(value, (*path, key.value), key.start_mark.line + 1)
    elif isinstance(node, SequenceNode):
        for position, value in enumerate(node.value):
            yield from _walk(value, (*path, position), value.start_mark.line + 1)


def _faults(node: Node, text: str) -> Iterator[tuple[Node, str]]:
    """What is good YAML, and cannot be what was meant."""
    if isinstance(node, ScalarNode):
        if node.tag == _MERGE:
            yield node, "<< merges a mapping. Quote it if it is text."
        try:
            _ = "${" in node.value and parse_references(node.value)
        except GrammarParseError as error:
            cause = str(error).splitlines()[0]
            yield node, f"a reference cannot be read ({cause}). For the text itself, write \\${{."
        return
    parts = node.value if isinstance(node, SequenceNode) else itertools.chain(*node.value)
    for before, after in itertools.pairwise(parts):
        is_tight = text[before.end_mark.index : after.start_mark.index] == ","
        are_unquoted = before.tag == after.tag == _UNQUOTED
        if is_tight and are_unquoted and (doubt := doubt_about_comma(before.value, after.value)):
            yield before, doubt
    seen = set()
    for key, value in node.value if isinstance(node, MappingNode) else ():
        if not isinstance(key, ScalarNode) or (name := _key_name(key)) is None:
            yield key, "a key must be a name. Quote it."
        elif name in seen:
            yield key, f"found duplicate key {key.value}. Keep one of the two."
        elif _is_bare(key, value, text):
            advice = advice_on_joined_key(key.value)
            cause = f"it has no value. Write `{key.value}: VALUE`, and numbers without a comma"
            yield key, f"{key.value}: {advice or cause}."
        else:
            seen.add(name)


def _key_name(key: ScalarNode) -> Any:
    return read_scalar(key.value) if key.tag == _UNQUOTED else key.value


def _is_bare(key: Node, value: Node, text: str) -> bool:
    """A key without a colon, as the braces of {lr:0.001} or {gamma: 0,99} hold one."""
    return value.value == "" and not text[key.end_mark.index :].lstrip().startswith(":")


def _syntax_fault(error: MarkedYAMLError, text: str) -> str:
    """The line and the cause."""
    line = error.problem_mark.line if error.problem_mark else 0
    problem, lines = str(error.problem), text.split("\n")
    if "'\\t'" in problem:
        return f"{line + 1}: YAML allows no tab here. Use spaces"
    if "'`'" in problem:
        return f"{line + 1}: a backtick starts nothing in YAML. Remove Markdown's ``` lines"
    if "mapping values are not allowed" in problem or "could not find expected ':'" in problem:
        # The parser notices a line without a key only at the colon of a later one.
        for number in reversed(range(min(line + 1, len(lines)))):
            if advice := advice_on_joined_key(lines[number]):
                return f"{number + 1}: {advice}"
            if number < line and ": " in lines[number].partition("#")[0]:
                break
    if error.context and error.context_mark:
        problem += f" ({error.context} from line {error.context_mark.line + 1})"
    return f"{line + 1}: {problem}"
