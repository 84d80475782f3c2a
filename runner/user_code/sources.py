"""Reads the source of the user's modules, and of those that they import, without running any."""

import ast
import hashlib
import importlib
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

# Their versions are in run.json.
_KNOWN = {"drillbook", "gymnasium", "torch", "numpy", "ale_py", "pettingzoo", "mpe2"}
_IMPORT_PATH = re.compile(r"([A-Za-z_][\w.]*):[A-Za-z_][\w.]*")


def top_name(module: str) -> str:
    return re.split("[.:]", module)[0]


def is_installed(place: Path) -> bool:
    return bool({"site-packages", "dist-packages"} & set(place.parts))


def is_library(module: str, path: Sequence[str]) -> bool:
    top = find_top(module, path)
    return is_installed(top) if top else top_name(module) in _KNOWN


def find_top(module: str, path: Sequence[str]) -> Path | None:
    """The file of a module's top-level package, or its folder if it has no `__init__`."""
    name = top_name(module)
    if name in {*_KNOWN, *sys.stdlib_module_names, "__main__"} or not name.isidentifier():
        return None
    # An editable install has a finder of its own.
    specs = (
        PathFinder.find_spec(name, list(path)) if each is PathFinder else each.find_spec(name, None)
        for each in sorted(sys.meta_path, key=lambda finder: finder is not PathFinder)
    )
    return _place(next(filter(None, specs), None))


def root_of(top: Path) -> Path:
    """The entry of the import path under which it was found."""
    return top.parent.parent if top.stem == "__init__" else top.parent


def read_sources(paths: Iterable[str], path: Sequence[str]) -> dict[str, bytes]:
    """The code of each module behind some import paths. Comments and layout are left out."""
    importlib.invalidate_caches()
    waiting = [each.partition(":")[0] for each in paths]
    named = set(map(top_name, waiting))
    sources: dict[str, bytes] = {}
    while waiting:
        for name, place in _lineage(waiting.pop(), path):
            if is_installed(place) and top_name(name) not in named:
                break
            if name not in sources:
                sources[name], imported = _read(name, place)
                waiting += imported
    return sources


def digest_sources(paths: Iterable[str], path: Sequence[str]) -> str | None:
    sources = sorted(read_sources(paths, path).items())
    return hashlib.sha256(repr(sources).encode()).hexdigest()[:16] if sources else None


def _place(spec: ModuleSpec | None) -> Path | None:
    if spec and spec.has_location:
        return Path(str(spec.origin)).absolute()
    folders = list(spec.submodule_search_locations or ()) if spec else []
    return Path(folders[0]).absolute() if folders else None


def _lineage(module: str, path: Sequence[str]) -> Iterator[tuple[str, Path]]:
    """What importing it would run, from the top-level package down."""
    parts, place = module.split("."), find_top(module, path)
    for depth in range(1, len(parts) + 1):
        if place is None:
            return
        yield ".".join(parts[:depth]), place
        package = place.parent if place.stem == "__init__" else place
        if depth == len(parts) or not package.is_dir():
            return
        place = _place(PathFinder.find_spec(parts[depth], [str(package)]))


def _read(name: str, place: Path) -> tuple[bytes, list[str]]:
    if place.is_dir():
        return b"", []
    content = place.read_bytes()
    try:
        tree = ast.parse(content)
    except (SyntaxError, ValueError):  # An extension module, or one whose import will say more.
        return hashlib.sha256(content).digest(), []
    package = name if place.stem == "__init__" else name.rpartition(".")[0]
    imported = [each for node in ast.walk(tree) for each in _imports(node, package)]
    for node in ast.walk(tree):
        has_docs = isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef)
        if has_docs and ast.get_docstring(node) is not None:  # type: ignore[arg-type]
            del node.body[0]  # type: ignore[attr-defined]
    return ast.unparse(tree).encode(errors="backslashreplace"), imported


def _imports(node: ast.AST, package: str) -> list[str]:
    match node:
        case ast.Import(names=names):
            return [each.name for each in names]
        case ast.ImportFrom(module=module, names=names, level=level):
            start = [package.rsplit(".", level - 1)[0]] if level else []
            return [".".join(filter(None, (*start, module, each.name))) for each in names]
        case ast.Call(
            func=ast.Attribute(attr="import_module") | ast.Name(id="import_module"),
            args=[ast.Constant(value=str(name)), *_],
        ):
            return [name]
        # As in `gymnasium.register(entry_point="module:Class")`.
        case ast.Constant(value=str(text)) if found := _IMPORT_PATH.fullmatch(text):
            return [found[1]]
    return []
