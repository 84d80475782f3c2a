"""Reads one YAML file within fixed limits, and names the line of whatever is wrong with it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import yaml
from omegaconf import OmegaConf
from omegaconf.errors import GrammarParseError, OmegaConfBaseException

from ...contracts import ConfigError

Tree = dict[str, Any]

MAX_BYTES = 1_000_000
MAX_DEPTH = 32
MAX_VALUES = 20_000  # With aliases expanded.
MAX_REFERENCES = 32  # In one value. OmegaConf's parser takes seconds over thousands.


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
    """The file's mapping. Interpolations stay as they are written."""
    text = read_text(path)
    try:
        _check_shape(text, path)
        return cast(Tree, OmegaConf.to_container(OmegaConf.create(text)))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        problem = str(error.problem)
        if "'\\t'" in problem:
            problem = "YAML allows no tab here. Use spaces"
        elif "duplicate key" in problem:
            problem += ". Keep one of the two"
        elif ":\xa0" in text:
            line = text.count("\n", 0, text.index(":\xa0")) + 1
            problem = "a no-break space follows the colon. Use a plain space"
        elif error.context and error.context_mark:
            problem += f" ({error.context} from line {error.context_mark.line + 1})"
        raise ConfigError(f"{path}:{line}: {problem}.") from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise ConfigError(f"{path}:{line}: found a control character. Save it as UTF-8.") from None
    except (OmegaConfBaseException, ValueError) as error:
        key = str(getattr(error, "full_key", None) or "").replace("[", ".").replace("]", "")
        cause = str(error).splitlines()[0]
        if isinstance(error, GrammarParseError):
            cause = f"a reference cannot be read ({cause}). For the text itself, write \\${{."
        where = f"{path}:{key_lines(path).get(key, 1)}"
        raise ConfigError(": ".join(filter(None, (where, key, cause)))) from None
    except RecursionError:
        raise ConfigError(f"{path}: references are nested too deep. Use fewer.") from None


def key_lines(path: Path) -> dict[str, int]:
    """The line of each dotted key in a file."""
    lines = {}
    pending = [("", yaml.compose(read_text(path), yaml.SafeLoader))]
    while pending:
        prefix, node = pending.pop()
        if isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                lines[f"{prefix}{key.value}"] = key.start_mark.line + 1
                pending.append((f"{prefix}{key.value}.", value))
        elif isinstance(node, yaml.SequenceNode):
            for position, value in enumerate(node.value):
                lines[f"{prefix}{position}"] = value.start_mark.line + 1
                pending.append((f"{prefix}{position}.", value))
    return lines


@dataclass
class _Extent:
    anchor: str | None = None
    values: int = 1
    depth: int = 0


def _check_shape(text: str, path: Path) -> None:
    """Measures from the parser's events, so that nothing too large is ever built."""
    nest = [_Extent()]
    anchors: dict[str | None, _Extent] = {}
    values = 0
    for event in yaml.parse(text, yaml.SafeLoader):
        where = f"{path}:{event.start_mark.line + 1 if event.start_mark else 1}"
        is_root = len(nest) == 1 and isinstance(event, yaml.NodeEvent)
        is_empty = isinstance(event, yaml.ScalarEvent) and not event.value
        if is_root and not (is_empty or isinstance(event, yaml.MappingStartEvent)):
            raise ConfigError(f"{where}: a config must consist of `key: value` lines.")
        if getattr(event, "tag", None) not in (None, "tag:yaml.org,2002:str"):
            raise ConfigError(f"{where}: a config takes no tags. Quote text that starts with !.")
        if isinstance(event, yaml.ScalarEvent) and event.value.count("${") > MAX_REFERENCES:
            raise ConfigError(f"{where}: a value may hold at most {MAX_REFERENCES} references.")
        done = None
        if isinstance(event, yaml.CollectionStartEvent):
            nest.append(_Extent(event.anchor, depth=1))
            values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            done = nest.pop()
            anchors[done.anchor] = done
        elif isinstance(event, yaml.AliasEvent):
            if any(each.anchor == event.anchor for each in nest):
                raise ConfigError(f"{where}: the alias *{event.anchor} contains itself.")
            done = anchors.get(event.anchor, _Extent())
            values += done.values
        elif isinstance(event, yaml.ScalarEvent):
            done = _Extent()
            values += 1
        if done:
            nest[-1].values += done.values
            nest[-1].depth = max(nest[-1].depth, done.depth + 1)
        if len(nest) + nest[-1].depth - 2 > MAX_DEPTH:
            raise ConfigError(f"{where}: a config may be nested at most {MAX_DEPTH} deep.")
        if values > MAX_VALUES:
            raise ConfigError(
                f"{where}: a config may hold at most {MAX_VALUES:,} values, aliases expanded."
            )
