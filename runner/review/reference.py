"""`python -m drillbook.runner.review.reference` rewrites conf/schema.json and the key reference."""

from pathlib import Path

from ..config.folders import BUILT_IN_FOLDER
from ..config.trees import dotted
from ..config.yaml_files import Tree
from .json_schema import WRITTEN, as_json, current_schema, every_key, keys_of
from .text import code_span, shown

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
    for name, node in schema["$defs"].items():
        if name.startswith("algo."):
            tables.append(_table(f"`{name.replace('.', '=')}`", node, ("algo",)))
    return "".join(tables)


def _table(title: str, section: Tree, path: tuple[str, ...]) -> str:
    lines = [f"\n### {title}\n", "| Key | Default | Values | Meaning |", "|---|---|---|---|"]
    for at, node in every_key(section, path).items():
        if "properties" not in node:
            default = code_span(shown(node["default"])) if "default" in node else ""
            cells = (f"`{dotted(at)}`", default, _values(node), node["description"])
            lines.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
    return "\n".join(lines) + "\n"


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
