"""Copies the conf folders and the modules out of a git revision."""

import io
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from ...contracts import ConfigError
from ..config.folders import SUFFIXES, with_built_in
from ..user_code.sources import is_installed
from .definitions import search_path


def find_commit(name: str) -> str | None:
    try:
        found = _git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")
    except ConfigError:
        return None
    return found.decode().strip()


def folders_at(commit: str, extra_folders: Sequence[Path], into: Path) -> list[Path]:
    """The conf folders as they were then. One outside the repository stays as it is now."""
    root, folders = _top_level(), []
    for folder in (each.resolve() for each in (*extra_folders, Path("conf"))):
        if folder.is_relative_to(root):
            inside = folder.relative_to(root)
            _copy(root, commit, inside, into)
            folder = into / inside
        if (folder / "config.yaml").is_file() and not (folder / "schema.json").is_file():
            raise ConfigError(f"{folder} has no schema.json, so its defaults are not known.")
        folders += [folder] if folder.is_dir() else []
    return with_built_in(folders)


def modules_at(commit: str, into: Path) -> list[str]:
    """Copies its Python files. Returns the import path, which leads to them and not to today's."""
    root, blobs = _top_level(), {}
    for entry in filter(None, _git("-C", str(root), "ls-tree", "-r", "-z", commit).split(b"\0")):
        about, _, name = entry.partition(b"\t")
        path, (mode, _, blob) = PurePosixPath(os.fsdecode(name)), about.split()
        if path.suffix == ".py" and mode.startswith(b"100") and ".." not in path.parts:
            blobs[into / path] = blob
    answers = io.BytesIO(_git("cat-file", "--batch", stdin=b"\n".join([*blobs.values(), b""])))
    for file in blobs:
        size = int(answers.readline().split()[2])
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(answers.read(size + 1)[:size])

    def then(place: Path) -> Path:
        is_tracked = place.is_relative_to(root) and not is_installed(place)
        return into / place.relative_to(root) if is_tracked else place

    return [str(then(Path(each).resolve())) for each in search_path()]


def _top_level() -> Path:
    return Path(os.fsdecode(_git("rev-parse", "--show-toplevel").rstrip(b"\n"))).resolve()


def _copy(root: Path, commit: str, folder: Path, into: Path) -> None:
    # Not `git archive`, from which a revision can hide files with export-ignore.
    listing = _git("-C", str(root), "ls-tree", "-r", "-z", "--name-only", commit, "--", str(folder))
    for name in listing.split(b"\0"):
        path = PurePosixPath(os.fsdecode(name))
        if path.suffix.lower() not in (*SUFFIXES, ".json") or ".." in path.parts:
            continue
        request = commit.encode() + b":" + name + b"\n"
        answer = _git("cat-file", "--batch", "--follow-symlinks", stdin=request)
        header, _, content = answer.partition(b"\n")
        if header.split()[1:2] != [b"blob"]:
            raise ConfigError(f"{into / path} is not a file of the repository. Commit it as one.")
        (into / path).parent.mkdir(parents=True, exist_ok=True)
        (into / path).write_bytes(content.removesuffix(b"\n"))


def _git(*arguments: str, stdin: bytes = b"") -> bytes:
    command = ["git", "--literal-pathspecs", *arguments]
    try:
        return subprocess.run(command, input=stdin, capture_output=True, check=True).stdout
    except FileNotFoundError:
        raise ConfigError("comparing revisions needs git. Install it.") from None
    except subprocess.CalledProcessError as error:
        raise ConfigError(f"git says: {os.fsdecode(error.stderr).strip()}") from None
