"""Command-line overrides: parsing them, sweeping over them and applying their values."""

import itertools
import re
from collections.abc import Sequence
from typing import Any, cast

from hydra.core.config_loader import ConfigLoader
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from ...contracts import ConfigError
from .yaml_files import Tree

MAX_JOBS = 10_000

# Text that Hydra reads as itself without quotes.
_PLAIN_WORD = re.compile(r"(?!(?i:null|true|false|inf|nan)$)[A-Za-z_][\w./-]*", re.ASCII)


def parse_overrides(lines: Sequence[str], loader: ConfigLoader | None = None) -> list[Override]:
    parser = OverridesParser.create(loader)
    overrides = []
    for line in lines:
        try:
            (override,) = parser.parse_overrides([line])
        except (HydraException, RecursionError) as error:
            key, equals, value = line.partition("=")
            fix = f"If the value is text, quote it: \"{key}='{value}'\"" if equals else ""
            cause = str(error).splitlines()[0] if equals else "it is not of the form key=value"
            raise ConfigError(f"cannot read the override {line}: {cause}. {fix}".strip()) from None
        overrides.append(override)
    return overrides


def refuse_sweeps(overrides: Sequence[Override]) -> None:
    for override in overrides:
        if override.is_sweep_override():
            raise ConfigError(
                "it has several values. Add -m to sweep over them, or write a list as [a,b].",
                override.key_or_group,
            )


def swept_lines(override: Override) -> list[str]:
    """A line for each of its values, cut off just past the limit on jobs."""
    if not override.is_sweep_override():
        return [str(override.input_line)]
    key = override.key_or_group
    if override.is_hydra_override() or key.startswith("sweep.") or not override.is_discrete_sweep():
        raise ConfigError("this cannot be swept over in a grid.", key)
    values = list(itertools.islice(override.sweep_string_iterator(), MAX_JOBS + 1))
    if not values:
        raise ConfigError("the sweep has no values.", key)
    return [f"{override.get_key_element()}={value}" for value in values]


def override_line(key: str, value: Any) -> str:
    return f"{key}={value_text(value)}"


def value_text(value: Any) -> str:
    """A value from YAML, written so that an override reads it back unchanged."""
    if isinstance(value, list):
        return f"[{','.join(map(value_text, value))}]"
    if isinstance(value, dict):
        return f"{{{','.join(f'{key}:{value_text(each)}' for key, each in value.items())}}}"
    if isinstance(value, str):
        is_plain = _PLAIN_WORD.fullmatch(value)
        return value if is_plain else QuotedString(value, Quote.single).with_quotes()
    return "null" if value is None else str(value).lower()


def apply_values(tree: Tree, overrides: Sequence[Override]) -> Tree:
    """The tree with the values set. Any key is taken here, because the schema judges them."""
    config = OmegaConf.create(tree)
    for override in overrides:
        key = override.key_or_group
        try:
            if override.is_delete():
                parent, _, name = key.rpartition(".")
                del OmegaConf.select(config, parent)[name]
            else:
                OmegaConf.update(config, key, override.value(), force_add=True)
        except (OmegaConfBaseException, LookupError, TypeError, ValueError) as error:
            cause = "there is no such value" if override.is_delete() else str(error).splitlines()[0]
            raise ConfigError(f"cannot apply {override.input_line}: {cause}.", key) from None
    return cast(Tree, OmegaConf.to_container(config))
