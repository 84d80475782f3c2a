"""Hydra's grammar for an override, within our limits and with YAML's meaning for each value."""

# ruff: noqa: N802 (the visitor's methods have Hydra's names)

import functools
import itertools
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
from .scalars import as_text, doubt_about_comma, plain, read_scalar
from .yaml_limits import MAX_DEPTH, MAX_REFERENCES, TOO_DEEP, TOO_MANY_REFERENCES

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
    brackets = re.findall(r"[][{}()]", _QUOTED_OR_ESCAPED.sub("", value[:MAX_OVERRIDE_LENGTH]))
    depths = itertools.accumulate(1 if each in "[{(" else -1 for each in brackets)
    if key.count(".") + 1 + max(depths, default=0) > MAX_DEPTH:
        raise ConfigError(TOO_DEEP, _key_of(line))
    if len(line) > MAX_OVERRIDE_LENGTH:
        cause = f"an override may have at most {MAX_OVERRIDE_LENGTH:,} characters. Use a file."
        raise ConfigError(cause, _key_of(line))
    if value.count("${") > MAX_REFERENCES:
        raise ConfigError(TOO_MANY_REFERENCES, _key_of(line))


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
