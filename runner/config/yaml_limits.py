"""How large a config may be."""

import itertools
import re
from dataclasses import dataclass

from ruamel.yaml import YAML, events

from ...contracts import ConfigError

MAX_BYTES = 1_000_000
MAX_DEPTH = 32
MAX_VALUES = 20_000  # With aliases expanded.
MAX_REFERENCES = 32  # In one value. OmegaConf's parser takes seconds over thousands.

TOO_DEEP = f"a config may be nested at most {MAX_DEPTH} deep."
TOO_MANY_VALUES = f"a config may hold at most {MAX_VALUES:,} values, aliases expanded."


def nesting_of(text: str) -> int:
    """How deep its brackets go."""
    steps = (1 if each in "[{(" else -1 for each in re.findall(r"[][{}()]", text))
    return max(itertools.accumulate(steps, lambda depth, step: max(depth + step, 0)), default=0)


def excess_of_references(text: str) -> str | None:
    if text.count("${") > MAX_REFERENCES:
        return f"a value may hold at most {MAX_REFERENCES} references."
    return TOO_DEEP if nesting_of(text.partition("${")[2]) > MAX_DEPTH else None


@dataclass
class _Extent:
    anchor: str | None = None
    values: int = 1
    depth: int = 0


def check_shape(text: str, name: str) -> None:
    """Measures from the parser's events, so that nothing too large is ever built."""
    nest = [_Extent()]
    anchors: dict[str | None, _Extent] = {}
    values = 0
    for event in YAML(typ="safe", pure=True).parse(text):
        where = f"{name}:{event.start_mark.line + 1 if event.start_mark else 1}"
        if isinstance(event, events.DocumentStartEvent) and event.version not in (None, (1, 2)):
            raise ConfigError(f"{where}: a config is YAML 1.2. Remove the %YAML line.")
        if getattr(event, "tag", None) not in (None, "tag:yaml.org,2002:str"):
            raise ConfigError(f"{where}: a config takes no tags. Quote text that starts with !.")
        if isinstance(event, events.ScalarEvent) and (excess := excess_of_references(event.value)):
            raise ConfigError(f"{where}: {excess}")
        done = None
        if isinstance(event, events.CollectionStartEvent):
            nest.append(_Extent(event.anchor, depth=1))
            values += 1
        elif isinstance(event, events.CollectionEndEvent):
            done = nest.pop()
            anchors[done.anchor] = done
        elif isinstance(event, events.AliasEvent):
            if any(each.anchor == event.anchor for each in nest):
                raise ConfigError(f"{where}: the alias *{event.anchor} contains itself.")
            done = anchors.get(event.anchor, _Extent())
            values += done.values
        elif isinstance(event, events.ScalarEvent):
            done = _Extent()
            values += 1
        if done:
            nest[-1].values += done.values
            nest[-1].depth = max(nest[-1].depth, done.depth + 1)
        if len(nest) + nest[-1].depth - 2 > MAX_DEPTH:
            raise ConfigError(f"{where}: {TOO_DEEP}")
        if values > MAX_VALUES:
            raise ConfigError(f"{where}: {TOO_MANY_VALUES}")
