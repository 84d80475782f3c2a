"""Lets import paths name what exists only in the calling program, such as a notebook.

Those are an env's factory, and what `__main__` defines. The processes that the program starts ask
it for a copy over a local socket, so that no pickle is ever in a file.
"""

import contextlib
import functools
import os
import pkgutil
import secrets
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from ..contracts import ConfigError

if TYPE_CHECKING:
    from multiprocessing.connection import Listener

# How a factory's import path begins. No module can have this name.
FACTORY = "<python>:"
_VARIABLE = "DRILLBOOK_CALLER"
_Pack = Callable[[Any], bytes]

# The factories of the calls that are under way, and what pickles the target of a path.
_calls: list[tuple[Mapping[str, Any], Callable[[str], bytes]]] = []


def is_callers(path: str) -> bool:
    return path.startswith((FACTORY, "__main__:", "__main__."))


def is_offering() -> bool:
    return bool(_calls)


def has_factory() -> bool:
    return bool(_calls and _calls[-1][0])


def find(path: str) -> Any:
    """What an import path of any kind stands for."""
    if is_callers(path) and not _calls and _VARIABLE in os.environ:
        return _fetch(path, os.environ[_VARIABLE])
    if not path.startswith(FACTORY):
        return pkgutil.resolve_name(path)
    if _calls and path in _calls[-1][0]:
        return _calls[-1][0][path]
    raise ConfigError(
        f"the env's factory, {path.removeprefix(FACTORY)}, was given in Python, and is not stored "
        "with a run. Give it again, as in drillbook.resume(DIR, env=factory) or "
        "drillbook.evaluate(DIR, env=factory), or name it with env.entry_point=module:callable.",
        "env.entry_point",
    )


def packed(path: str) -> bytes:
    """As other processes get it. It is pickled once, so that all of them get the same."""
    return _calls[-1][1](path)


@contextlib.contextmanager
def offering(factories: Mapping[str, Any], pack: _Pack) -> Iterator[None]:
    """Within this, `find` knows these paths, also in the processes that are started."""
    from multiprocessing.connection import Listener

    # Linux has sockets without a file, of which a kill leaves nothing behind.
    name = f"\0drillbook-{secrets.token_hex(8)}" if sys.platform == "linux" else None
    key, before = secrets.token_hex(32), os.environ.get(_VARIABLE)
    with Listener(name, "AF_UNIX", backlog=1024, authkey=key.encode()) as listener:
        server = threading.Thread(target=_serve, args=(listener,), daemon=True)
        server.start()
        address = os.environ[_VARIABLE] = f"{key} {name[1:] if name else listener.address}"
        _calls.append((factories, functools.cache(lambda path: pack(find(path)))))
        try:
            yield
        finally:
            _ask(address, "")
            server.join()
            _calls.pop()
            del os.environ[_VARIABLE]
            os.environ.update({_VARIABLE: before} if before else {})


def _serve(listener: "Listener") -> None:
    """Answers each path with its pickle or a refusal, until it is sent an empty one."""
    from multiprocessing import AuthenticationError

    path = None
    while path != "":
        with (
            contextlib.suppress(OSError, EOFError, AuthenticationError),
            listener.accept() as child,
        ):
            path = child.recv()
            try:
                answer: bytes | str = packed(path) if path else b""
            except Exception as error:
                answer = f"{path} cannot be sent to another process: {error}"
            child.send(answer)


def _ask(address: str, path: str) -> bytes | str:
    from multiprocessing.connection import Client

    key, name = address.split(" ", 1)
    name = f"\0{name}" if sys.platform == "linux" else name
    with Client(name, "AF_UNIX", authkey=key.encode()) as caller:
        caller.send(path)
        answer: bytes | str = caller.recv()
        return answer


@functools.cache
def _fetch(path: str, address: str) -> Any:
    import pickle

    try:
        answer = _ask(address, path)
    except (OSError, EOFError):
        raise ConfigError(
            f"{path} is in a program that has ended, or is on another machine. Put it in a module."
        ) from None
    if isinstance(answer, str):
        raise ConfigError(answer)
    return pickle.loads(answer)
