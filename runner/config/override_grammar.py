"""Hydra's grammar for an override, within our limits and with YAML's meaning for each value."""

# ruff: noqa: N802 (the visitor's methods have Hydra's names)

import functools
import re
from typing import Any

from hydra.core.config_loader import ConfigLoader
from hydra.core.override_parser.overrides_parser import create_functions
from hydra.core.override_parser.overrides_visitor import HydraErrorListener, HydraOverrideVisitor
from hydra.core.override_parser.types import Override, QuotedString
from hydra.grammar.gen.OverrideLexer import (  # type: ignore[attr-defined]
    CommonTokenStream,
    InputStream,
    OverrideLexer,
)
from hydra.grammar.gen.OverrideParser import OverrideParser

from ...contracts import ConfigError
from .scalars import LONGEST_NUMBER, as_text, doubt_about_comma, plain, read_scalar
from .yaml_limits import (
    MAX_DEPTH,
    MAX_VALUES,
    TOO_DEEP,
    TOO_MANY_VALUES,
    excess_of_references,
    nesting_of,
)

MAX_OVERRIDE_LENGTH = 100_000

_QUOTED_OR_ESCAPED = re.compile(r"""\\.|'(\\.|[^'\\])*'|"(\\.|[^"\\])*\"""", re.DOTALL)
_functions = functools.cache(create_functions)


@functools.lru_cache(maxsize=1024)
def parse_override(line: str, loader: ConfigLoader | None) -> Override:
    _refuse_unbounded(line)
    lexer = OverrideLexer(InputStream(line))
    parser = OverrideParser(CommonTokenStream(lexer))
    for each in (lexer, parser):
        each.removeErrorListeners()
        each.addErrorListener(HydraErrorListener())
    try:
        parsed = parser.override()  # type: ignore[no-untyped-call]
        override: Override = _Visitor(_functions()).visit(parsed)
    except ConfigError as error:
        raise ConfigError(str(error), _key_of(line)) from None
    override.input_line, override.config_loader = line, loader
    override.validate()
    return override


def _key_of(line: str) -> str:
    key = line.partition("=")[0].lstrip("+~")
    return key if len(key) < 60 else f"{key[:60]}…"


def _refuse_unbounded(line: str) -> None:
    key, _, value = line.partition("=")
    unquoted = _QUOTED_OR_ESCAPED.sub("", value[:MAX_OVERRIDE_LENGTH])
    excess = excess_of_references(value)
    if key.count(".") + 1 + nesting_of(unquoted) > MAX_DEPTH:
        excess = TOO_DEEP
    elif unquoted.count(",") >= MAX_VALUES:
        excess = TOO_MANY_VALUES
    elif len(line) > MAX_OVERRIDE_LENGTH:
        excess = f"an override may have at most {MAX_OVERRIDE_LENGTH:,} characters. Use a file."
    elif re.search(rf"(?<!\d)\d{{{LONGEST_NUMBER + 1}}}", unquoted):
        excess = f"a number may have at most {LONGEST_NUMBER} digits."
    if excess:
        raise ConfigError(excess, _key_of(line))


class _Visitor(HydraOverrideVisitor):
    def visitPrimitive(self, ctx: Any) -> Any:
        value = super().visitPrimitive(ctx)
        if isinstance(value, QuotedString):
            return value
        read = read_scalar(value if isinstance(value, str) else ctx.getText().strip())
        function = _function_around(ctx)
        if function == "str":
            return as_text(read)
        return read if function == "choice" else plain(read)  # The others compute with it.

    def visitDictKey(self, ctx: Any) -> Any:
        key = super().visitDictKey(ctx)
        return plain(read_scalar(key)) if isinstance(key, str) else key

    def visitListContainer(self, ctx: Any) -> Any:
        _refuse_split_number(ctx)
        # Hydra's own takes a time that is quadratic in the length.
        return [self.visitElement(each) for each in ctx.element()]

    def visitSimpleChoiceSweep(self, ctx: Any) -> Any:
        _refuse_split_number(ctx)
        return super().visitSimpleChoiceSweep(ctx)


def _function_around(ctx: Any) -> str:
    """Outside of any function, a value is as it is in `choice`."""
    while ctx := ctx.parentCtx:
        if isinstance(ctx, OverrideParser.FunctionContext):
            return str(ctx.getChild(0).getText())
    return "choice"


def _refuse_split_number(ctx: Any) -> None:
    texts = [each.getText() for each in ctx.getChildren()]
    for before, comma, after in zip(texts, texts[1:], texts[2:], strict=False):
        if comma == "," and (doubt := doubt_about_comma(before, after)):
            raise ConfigError(doubt)
