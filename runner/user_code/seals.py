"""code.json: the code that a run or a sweep names, where it lay, and whose word is on it."""

import contextlib
import dataclasses
import hmac
import json
import os
import secrets
from dataclasses import dataclass
from pathlib import Path

import platformdirs
from pydantic import TypeAdapter

from ..storage.atomic import staged

FILE = "code.json"
KEY_VARIABLE = "DRILLBOOK_KEY"
_LONGEST_WRITE = 10 * 10**9


@dataclass(frozen=True)
class Seal:
    code: list[tuple[str, str]]
    # The working directory, as run.json or sweep.json has it.
    directory: str
    # The folder that holds the user's code, and where the sealed folder then was.
    project: str
    folder: str
    # The entries of the import path that held the user's modules, and a digest of those.
    roots: list[str]
    digest: str | None
    signature: str | None = None
    # Without a key: this file's inode and time, which no copy of it has.
    birth: tuple[int, int] | None = None


def write_seal(folder: Path, seal: Seal) -> None:
    key = _read_key() or _make_key()
    with staged(folder / FILE) as partial, partial.open("w", encoding="utf-8") as file:
        if key:
            seal = dataclasses.replace(seal, signature=_sign(seal, key))
        else:
            born = partial.stat()
            seal = dataclasses.replace(seal, birth=(born.st_ino, born.st_ctime_ns))
        print(json.dumps(dataclasses.asdict(seal), indent=2), file=file, flush=True)
        os.fsync(file.fileno())


def read_seal(folder: Path) -> Seal | None:
    try:
        return TypeAdapter(Seal).validate_python(json.loads((folder / FILE).read_bytes()))
    except (OSError, ValueError, RecursionError):
        return None


def is_mine(folder: Path, seal: Seal) -> bool:
    if seal.birth:
        now = (folder / FILE).lstat()
        is_same_file = (now.st_uid, now.st_ino) == (os.geteuid(), seal.birth[0])
        return is_same_file and 0 <= now.st_ctime_ns - seal.birth[1] < _LONGEST_WRITE
    key, signature = _read_key(), ascii(seal.signature)
    return bool(key) and hmac.compare_digest(ascii(_sign(seal, key)), signature)


def _sign(seal: Seal, key: bytes) -> str:
    signed = dataclasses.astuple(dataclasses.replace(seal, signature=None))
    return hmac.new(key, json.dumps(signed).encode(), "sha256").hexdigest()


def _key_file() -> Path:
    return platformdirs.user_state_path("drillbook") / "key"


def _read_key() -> bytes:
    if given := os.environ.get(KEY_VARIABLE):
        return os.fsencode(given.strip())
    try:
        return _key_file().read_bytes().strip()
    except OSError:
        return b""


def _make_key() -> bytes:
    """Empty if the home cannot be written. Of jobs that start together, the first one's counts."""
    file = _key_file()
    draft = file.with_name(secrets.token_hex(8))
    with contextlib.suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        draft.touch(0o600)
        try:
            draft.write_text(f"{secrets.token_hex(32)}\n", encoding="ascii")
            os.link(draft, file)
        finally:
            draft.unlink()
    return _read_key()
