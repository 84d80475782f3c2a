"""Says who holds a folder, in files that other hosts can read, whatever the file system locks."""

import contextlib
import functools
import json
import os
import secrets
import socket
import threading
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import psutil

from .atomic import staged

SECONDS_BETWEEN_BEATS = 3.0
# A holder elsewhere whose file has not been touched for so long is taken for dead.
SECONDS_OF_SILENCE = 60.0


@dataclass(frozen=True)
class Holder:
    host: str = "another host"
    # Processes that share it can look up each other's pids.
    pid_space: str = ""
    pid: int = 0
    started: float = 0.0
    # A copy of the folder has the same files, and no holder.
    folder_inode: int = 0


@dataclass(frozen=True)
class Claim:
    file: Path
    holder: Holder
    last_beat: float

    @property
    def is_local(self) -> bool:
        return self.holder.pid_space == _pid_space()

    def is_alive(self) -> bool:
        if not self.is_local:
            return time.time() - self.last_beat < SECONDS_OF_SILENCE
        with contextlib.suppress(OSError, psutil.Error):
            process = psutil.Process(self.holder.pid)
            return (
                self.file.parent.stat().st_ino == self.holder.folder_inode
                and _start_of(process) == self.holder.started
                and process.status() != psutil.STATUS_ZOMBIE
            )
        return False


class Holders:
    def __init__(self, folder: Path) -> None:
        self._path = folder / ".holders"

    def claims(self) -> list[Claim]:
        found = []
        for file in self._path.glob("[!.]*.json"):
            # Opening a file has NFS ask its server for the time of the last change.
            with contextlib.suppress(OSError), file.open("rb") as opened:
                found.append(
                    Claim(file, _parsed(opened.read()), os.fstat(opened.fileno()).st_mtime)
                )
        return found

    @contextlib.contextmanager
    def joined(self) -> Iterator[Path]:
        """Within this, our own file is there and is touched every few seconds."""
        self._path.mkdir(exist_ok=True)
        started, inode = _start_of(psutil.Process()), self._path.stat().st_ino
        holder = Holder(socket.gethostname(), _pid_space(), os.getpid(), started, inode)
        file, leaving = self._path / f"{secrets.token_hex(8)}.json", threading.Event()
        with staged(file) as partial:
            partial.write_text(json.dumps(asdict(holder)))
        beating = threading.Thread(target=_beat, args=(file, leaving), daemon=True)
        beating.start()
        try:
            yield file
        finally:
            leaving.set()
            beating.join()
            with contextlib.suppress(OSError):
                file.unlink()


def _beat(file: Path, leaving: threading.Event) -> None:
    while not leaving.wait(SECONDS_BETWEEN_BEATS):
        try:
            os.utime(file)
        except OSError:
            # While this process was suspended or cut off, another has taken it for dead.
            with contextlib.suppress(OSError):
                if file not in file.parent.iterdir():
                    _give_way(file.parent.parent)


def _give_way(folder: Path) -> None:
    try:
        os.write(2, os.fsencode(f"Error: another process has taken over {folder}.\n"))
    finally:
        os._exit(1)  # Tidying up would write to the folder.


def _parsed(content: bytes) -> Holder:
    """A file that a power cut has left empty is judged by its age."""
    with contextlib.suppress(ValueError, TypeError, RecursionError):
        stored = Holder(**json.loads(content))
        if isinstance(stored.pid, int) and stored.pid > 0:
            return stored
    return Holder()


def _start_of(process: psutil.Process) -> float:
    """In seconds since boot on Linux, where the time of day would move with the clock."""
    return round(process.create_time() - (psutil.boot_time() if psutil.LINUX else 0), 2)


@functools.cache
def _pid_space() -> str:
    if not psutil.LINUX:
        return socket.gethostname()
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return f"{boot} {Path('/proc/self/ns/pid').readlink()}"
