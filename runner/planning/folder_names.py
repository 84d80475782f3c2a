"""Fills in Hydra's section for one job, and names its folders from that."""

import secrets
from pathlib import Path

from ...contracts import ConfigError
from ..config.compose import Composition
from ..config.overrides import parse_overrides
from ..config.references import value_of
from ..config.yaml_files import Tree


def folder_of(key: str, composition: Composition, document: Tree, number: int) -> Path:
    """`key` is `run.dir`, `sweep.dir` or `sweep.subdir`."""
    hydra = hydra_of_job(composition, number)
    section, name = key.split(".")
    written = str(hydra[section][name])
    template = written.replace("${hydra:", "${hydra.").replace("${unique:}", secrets.token_hex(2))
    try:
        folder = value_of({**document, "hydra": hydra, "folder": template}, "folder")
    except ConfigError as error:
        raise ConfigError(str(error).removeprefix("folder: "), f"hydra.{key}") from None
    return Path(str(folder)).expanduser()


def hydra_of_job(composition: Composition, number: int) -> Tree:
    hydra = composition.hydra
    job = {"num": number, "id": number, "override_dirname": _override_dirname(composition)}
    runtime = hydra["runtime"] | {"choices": hydra["runtime"]["choices"] | composition.titles}
    return hydra | {"job": hydra["job"] | job, "runtime": runtime}


def _override_dirname(composition: Composition) -> str:
    style = composition.hydra["job"]["config"]["override_dirname"]
    lines = sorted(
        str(each.input_line)
        for each in (*parse_overrides(composition.selection), *composition.values)
        if not each.is_hydra_override() and each.key_or_group not in style["exclude_keys"]
    )
    return str(style["item_sep"]).join(lines).replace("=", style["kv_sep"])
