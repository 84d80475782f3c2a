"""`python -m drillbook.runner.review.reference` rewrites conf/schema.json and the key reference."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from ...algos.config import OnPolicyConfig
from ...algos.q_learning.config import OffPolicyConfig
from ..config.folders import BUILT_IN_FOLDER
from ..config.registry import BUILT_IN, config_class
from ..config.trees import dotted, is_below
from ..config.yaml_files import Tree
from ..text import code_span, shown
from .json_schema import WRITTEN, as_json, current_schema, every_key, keys_of, refused_keys

Cells = tuple[str, ...]

_COLUMNS = ("Default", "Values", "Meaning")
_BOTH = "on-policy and off-policy"
_MARK = "<!-- What follows is generated: python -m drillbook.runner.review.reference -->\n"
_TYPES = {"boolean": "`true`, `false`", "string": "text", "null": "`null`", "object": "mapping"}
_BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}


def generated_files() -> dict[Path, str]:
    page = BUILT_IN_FOLDER.with_name("docs") / "config.md"
    by_hand = page.read_text(encoding="utf-8").partition(_MARK)[0]
    return {
        BUILT_IN_FOLDER / "schema.json": as_json(current_schema()) + "\n",
        page: by_hand + _MARK + _key_reference(current_schema()),
    }


def _key_reference(schema: Tree) -> str:
    keys = {k: v for k, v in keys_of(schema).items() if k not in ("algo", "defaults", "hydra")}
    sections = {name: node for name, node in keys.items() if keys_of(node)}
    top = {"properties": {name: node for name, node in keys.items() if name not in sections}}
    tables = [_table("Top level", top, ())]
    tables += [_table(f"`{name}`", node, (name,)) for name, node in sections.items()]
    return "".join([*tables, *_algo_tables(schema)])


def _table(title: str, section: Tree, path: tuple[str, ...]) -> str:
    rows = [(f"`{key}`", *cells) for key, cells in _described(section, path).items()]
    return _markdown(title, ("Key", *_COLUMNS), rows)


def _described(section: Tree, path: tuple[str, ...]) -> dict[str, Cells]:
    return {
        dotted(at): (
            code_span(shown(node["default"])) if "default" in node else "",
            _values(node),
            node["description"],
        )
        for at, node in every_key(section, path).items()
        if "properties" not in node
    }


def _algo_tables(schema: Tree) -> Iterator[str]:
    """Each key once, under the narrowest heading that covers the algorithms that have it."""
    by_key: dict[str, dict[str, Cells]] = {}
    for name in BUILT_IN:
        for key, cells in _described(schema["$defs"][f"algo.{name}"], ("algo",)).items():
            if not is_below(key, refused_keys(name)):
                by_key.setdefault(key, {})[name] = cells
    rows: dict[str, list[Cells]] = {title: [] for title in (_BOTH, *_families(), *BUILT_IN)}
    for key, found in by_key.items():
        merged = [
            _by_algo({n: each[at] for n, each in found.items()}) for at in range(len(_COLUMNS))
        ]
        if len(found) == 1:
            rows[next(iter(found))].append((f"`{key}`", *merged))
        else:
            covering = (title for title, names in _families().items() if found.keys() <= set(names))
            rows[next(covering, _BOTH)].append((f"`{key}`", _named(list(found)), *merged))
    for title, listed in rows.items():
        if listed and title in BUILT_IN:
            yield _markdown(f"`algo`: only {title}", ("Key", *_COLUMNS), listed)
        elif listed:
            yield _markdown(f"`algo`: {title}", ("Key", "In", *_COLUMNS), listed)


def _families() -> dict[str, list[str]]:
    return {
        family: [name for name in BUILT_IN if issubclass(config_class(name, None), base)]
        for family, base in {"on-policy": OnPolicyConfig, "off-policy": OffPolicyConfig}.items()
    }


def _named(algos: list[str]) -> str:
    if len(algos) == len(BUILT_IN):
        return "all"
    for family, names in _families().items():
        if set(names) <= set(algos):
            algos = [family, *(each for each in algos if each not in names)]
    return ", ".join(algos)


def _by_algo(cells: dict[str, str]) -> str:
    """What most of them have, and then the exceptions."""
    usual, *others = (cell for cell, _ in Counter(cells.values()).most_common())
    exceptions = (f"*{_named([n for n in cells if cells[n] == each])}:* {each}" for each in others)
    return "<br>".join([usual, *exceptions])


def _markdown(title: str, header: Cells, rows: list[Cells]) -> str:
    def line(cells: Cells) -> str:
        return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |\n"

    return f"\n### {title}\n\n{line(header)}{'|---' * len(header)}|\n{''.join(map(line, rows))}"


def _values(node: Tree) -> str:
    if "anyOf" in node:
        return ", ".join(_values(each) for each in node["anyOf"] if each != WRITTEN)
    if "enum" in node or "const" in node:
        return ", ".join(code_span(shown(each)) for each in node.get("enum", [node.get("const")]))
    if node.get("type") == "array":
        return f"list ({_values(node['items'])})" if node.get("items") else "list"
    bounds = " and ".join(f"{sign} {node[key]}" for key, sign in _BOUNDS.items() if key in node)
    kind = node.get("type", "any")
    return f"{_TYPES.get(kind, kind)} {bounds}".strip()


if __name__ == "__main__":
    for file, text in generated_files().items():
        file.write_text(text, encoding="utf-8")
