"""Command-line overrides: parsing them, sweeping over them and applying their values."""

import copy
import itertools
import re
import textwrap
from collections.abc import Sequence
from typing import Any

from hydra.core.config_loader import ConfigLoader
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException
from omegaconf.errors import GrammarParseError
from omegaconf.grammar_parser import parse as parse_references

from ...contracts import ConfigError
from .override_grammar import parse_override
from .references import texts_with_references
from .scalars import Spelled, read_scalar
from .trees import merged, with_one_env
from .yaml_files import Tree

MAX_JOBS = 10_000

# Text that Hydra's grammar takes without quotes.
_PLAIN_WORD = re.compile(r"[A-Za-z_][\w./-]*", re.ASCII)


def parse_overrides(lines: Sequence[str], loader: ConfigLoader | None = None) -> list[Override]:
    overrides = []
    for line in lines:
        try:
            overrides.append(parse_override(line, loader))
        except HydraException as error:
            shown = line if len(line) < 200 else f"{line[:200]}…"
            key, equals, value = shown.partition("=")
            if equals:
                cause = textwrap.shorten(str(error), 200, placeholder="…")
                fix = f"If the value is text, quote it: \"{key}='{value}'\""
            else:
                cause = "it is not of the form key=value"
                fix = f"Write {shown.replace(':', '=', 1).replace(' ', '')}" * (":" in shown)
            raise ConfigError(f"cannot read the override {shown}: {cause}. {fix}".strip()) from None
    return overrides


def refuse_sweeps(overrides: Sequence[Override]) -> None:
    for override in overrides:
        if override.is_sweep_override():
            is_numeric = re.fullmatch(r"[-+]?\d+,\d+", override.get_value_string())
            raise ConfigError(
                "it has several values. Add -m to sweep over them, or write a list as [a,b]."
                + (" One number has no comma: 0.5, 1500." if is_numeric else ""),
                override.key_or_group,
            )


def swept_lines(override: Override) -> list[str]:
    """A line for each of its values, cut off just past the limit on jobs."""
    if not override.is_sweep_override():
        return [str(override.input_line)]
    key = override.key_or_group
    if override.is_hydra_override() or key.startswith("sweep.") or not override.is_discrete_sweep():
        raise ConfigError("this cannot be swept over in a grid.", key)
    values = list(itertools.islice(override.sweep_iterator(), MAX_JOBS + 1))
    if not values:
        raise ConfigError("the sweep has no values.", key)
    return [override_line(override.get_key_element(), value) for value in values]


def override_line(key: str, value: Any) -> str:
    return f"{key}={value_text(value)}"


def value_text(value: Any) -> str:
    """A value from YAML, written so that an override reads it back unchanged."""
    if isinstance(value, list):
        return f"[{','.join(map(value_text, value))}]"
    if isinstance(value, dict):
        return f"{{{','.join(f'{key}:{value_text(each)}' for key, each in value.items())}}}"
    if isinstance(value, Spelled):
        return re.sub(r"[, ]", r"\\\g<0>", value.text)
    if isinstance(value, QuotedString):
        value = value.text
    if isinstance(value, str):
        is_plain = _PLAIN_WORD.fullmatch(value) and type(read_scalar(value)) is str
        return value if is_plain else QuotedString(value, Quote.single).with_quotes()
    return "null" if value is None else str(value).lower()


def apply_values(tree: Tree, overrides: Sequence[Override]) -> Tree:
    """The tree with the values set. Any key is taken here, because the schema judges them."""
    changed = copy.deepcopy(tree)
    for override in overrides:
        key = override.key_or_group
        try:
            for _, text in texts_with_references(override.value()):
                parse_references(text)
            _apply(changed, override)
        except (GrammarParseError, LookupError, ValueError) as error:
            cause = str(error).splitlines()[0]
            cause = cause if isinstance(error, GrammarParseError) else "there is no such value"
            raise ConfigError(f"cannot apply {override.input_line}: {cause}.", key) from None
    return with_one_env(tree, changed)


def _apply(tree: Tree, override: Override) -> None:
    *parents, name = override.key_or_group.split(".")
    node: Any = tree
    for parent in parents:
        key = _key_in(node, parent)
        inside = node.get(key) if isinstance(node, dict) else node[key]
        if isinstance(inside, str) and "${" in inside:
            raise ConfigError(
                f"{parent} is a reference, and has no keys of its own. Set it as a whole.",
                override.key_or_group,
            )
        node[key] = node = inside if isinstance(inside, list | dict) else {}
    key, value = _key_in(node, name), override.value()
    before = node.get(key) if isinstance(node, dict) else node[key]
    if override.is_delete():
        del node[key]
    elif isinstance(before, dict) and isinstance(value, dict):
        node[key] = merged(before, value)
    else:
        node[key] = value


def _key_in(node: list[Any] | dict[Any, Any], name: str) -> Any:
    """A file's key may be a number."""
    if isinstance(node, list):
        return int(name)
    return next((key for key in node if str(key) == name), name)
