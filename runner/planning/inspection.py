"""What Hydra's `--cfg` and `--info` print, with the recipes and the schema's defaults in it."""

import copy
import functools
import operator
from collections.abc import Iterator, Sequence
from typing import Any

import hydra
from hydra.core.default_element import DefaultsTreeNode, GroupDefault, InputDefault
from hydra.core.plugins import Plugins

from ...common.imports import suggest
from ...contracts import ConfigError
from ..config.compose import Composer
from ..config.folders import short_path
from ..config.references import resolve
from ..config.trees import flat, leaves
from ..config.yaml_files import Tree, dump_yaml
from ..text import table
from .folder_names import folder_of, hydra_of_job
from .jobs import Job, make_plan


class Inspection:
    def __init__(self, composer: Composer, overrides: Sequence[str], multirun: bool) -> None:
        self._loader = composer.loader
        self._jobs = make_plan(composer, overrides, multirun).jobs
        self._composition = self._jobs[0].composition

    def config(self, part: str = "job", package: str | None = None, resolved: bool = False) -> str:
        """A YAML document for each job."""
        texts = []
        for number, job in enumerate(self._jobs):
            tree = {"hydra": _hydra_section(job, number, resolved)} if part != "job" else {}
            if part != "hydra":
                tree |= resolve(job.document) if resolved else _with_references(job)
            texts.append(_as_yaml(tree, package))
        return "---\n".join(texts).rstrip()

    def info(self, topic: str) -> str:
        """Of a sweep, the defaults are those of its first job."""
        sections = {
            "plugins": ("Installed Hydra Plugins", self._plugins),
            "searchpath": ("Config search path", self._search_path),
            "defaults-tree": ("Defaults Tree", self._defaults_tree),
            "defaults": ("Defaults List", self._defaults),
            "config": ("Config", lambda: [self.config()]),
        }
        wanted = {"all": [*sections], "config": [*sections][1:]}.get(topic, [topic])
        blocks = [f"Hydra {hydra.__version__}"] if topic == "all" else []
        for title, lines in map(sections.__getitem__, wanted):
            blocks.append("\n".join([title, "*" * len(title), *lines()]))
        return "\n\n".join(blocks)

    def _plugins(self) -> list[str]:
        return sorted({each.__name__ for each in Plugins.instance().discover()})

    def _search_path(self) -> list[str]:
        rows = [(each.provider, each.full_path()) for each in self._loader.get_sources()]
        return table([("Provider", "Search path"), *rows], indent="")

    def _defaults(self) -> list[str]:
        rows = [
            (each.name, each.package, str(short_path(each.path)) if each.path else "")
            for each in self._composition.layers
        ]
        return table([("Config path", "Package", "File"), *rows], indent="")

    def _defaults_tree(self) -> list[str]:
        found = self._loader.defaults_list(self._composition.selection)
        listed = {each.config_path for each in found.defaults}
        others = [each.name for each in self._composition.layers if each.name not in listed]
        lines = list(_branches(found.defaults_tree))
        return lines + (["<added by drillbook>:", *(f"  {name}" for name in others)] * bool(others))


def _branches(tree: DefaultsTreeNode | InputDefault, indent: str = "") -> Iterator[str]:
    node, children = (
        (tree.node, tree.children) if isinstance(tree, DefaultsTreeNode) else (tree, [])
    )
    if isinstance(node, GroupDefault):
        name = f"{node.get_override_key()}: {node.get_name() or 'null'}"
    else:
        name = node.get_config_path()
    yield f"{indent}{name}{':' if children else ''}"
    for child in children or ():
        yield from _branches(child, f"{indent}  ")


def _with_references(job: Job) -> Tree:
    document = copy.deepcopy(job.document)
    for (*parents, name), written in leaves(job.composition.tree).items():
        if "${" in repr(written):
            functools.reduce(operator.getitem, parents, document)[name] = written
    return document


def _hydra_section(job: Job, number: int, resolved: bool) -> Tree:
    whole = copy.deepcopy(hydra_of_job(job.composition, number))
    section = {key: whole[key] for key in ("run", "sweep", "launcher", "sweeper", "job", "runtime")}
    for key in ("run.dir", "sweep.dir", "sweep.subdir") if resolved else ():
        parent, name = key.split(".")
        section[parent][name] = str(folder_of(key, job.composition, job.document, number))
    section["mode"] = whole["mode"] and whole["mode"].name
    return resolve(job.document | {"hydra": section}, "hydra") if resolved else section


def _as_yaml(tree: Tree, package: str | None) -> str:
    if package in (None, "_global_"):
        return dump_yaml(tree)
    try:
        value: Any = functools.reduce(operator.getitem, str(package).split("."), tree)
    except (KeyError, TypeError):
        hint = suggest(str(package), {*tree, *flat(tree)})
        raise ConfigError(f"the config has no {package}. {hint}", "--package") from None
    text = dump_yaml(value).removesuffix("...\n")
    return f"# @package {package}\n{text}" if isinstance(value, dict | list) else text
