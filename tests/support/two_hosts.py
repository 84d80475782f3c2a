"""Two hosts, which are network namespaces of this machine joined by one link.

`python tests/support/two_hosts.py COMMAND…` runs a command on one MPI rank of each.
"""

import contextlib
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from running import wait_until

ADDRESSES = ("10.77.0.1", "10.77.0.2")

# Stands in for ssh. The second host has its own processes, shared memory and hidden folder.
REMOTE_SHELL = """#!/bin/sh
while [ "${{1#-}}" != "$1" ]; do shift; done
[ "$1" = {addresses[1]} ] || {{ shift; exec sh -c "$*"; }}
shift
exec ip netns exec {names[1]} unshare --uts --mount --ipc --pid --kill-child --mount-proc sh -c "
    hostname {names[1]}; mount -t tmpfs none /dev/shm; mount -t tmpfs none {hidden}; $*"
"""


def ip(*arguments):
    return subprocess.check_output(["ip", *arguments], text=True)


@dataclass(frozen=True)
class Hosts:
    names: list[str]
    hostfile: Path
    shell: Path

    @property
    def on_the_first(self):
        return ["ip", "netns", "exec", self.names[0]]

    @property
    def mpich_arguments(self):
        return ["-launcher", "ssh", "-launcher-exec", str(self.shell), "-iface", "eth0"]


@contextlib.contextmanager
def two_hosts(hidden="/mnt"):
    """The second sees an empty folder at `hidden`."""
    names = [f"drillbook-{os.getpid()}-{side}" for side in "ab"]
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        for name in names:
            ip("netns", "add", name)
            stack.callback(ip, "netns", "delete", name)
        ip("-n", names[0], "link", "add", "eth0", "type", "veth", "peer", "eth0", "netns", names[1])
        for name, address in zip(names, ADDRESSES, strict=True):
            ip("-n", name, "address", "add", f"{address}/24", "dev", "eth0")
            for link in ("lo", "eth0"):
                ip("-n", name, "link", "set", link, "up")
        # MPI passes over a link that has no carrier yet.
        wait_until(lambda: all("state UP" in ip("-n", name, "link", "show") for name in names))
        hosts = Hosts(names, Path(folder, "hosts"), Path(folder, "remote-shell"))
        hosts.hostfile.write_text("".join(f"{address}:1\n" for address in ADDRESSES))
        hosts.shell.write_text(REMOTE_SHELL.format(addresses=ADDRESSES, names=names, hidden=hidden))
        hosts.shell.chmod(0o755)
        yield hosts


if __name__ == "__main__":
    with two_hosts() as hosts:
        mpiexec = [Path(sys.executable).with_name("mpiexec"), "-f", hosts.hostfile, "-n", "2"]
        command = [*hosts.on_the_first, *mpiexec, *hosts.mpich_arguments, *sys.argv[1:]]
        sys.exit(subprocess.call(command))
