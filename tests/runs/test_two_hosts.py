"""A job over two hosts, which are network namespaces of this machine joined by one link."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from jobs import WANDER, Job
from running import info

ADDRESSES = ("10.77.0.1", "10.77.0.2")

# Stands in for ssh. The second host sees an empty folder where the first has the run.
REMOTE_SHELL = """#!/bin/sh
while [ "${{1#-}}" != "$1" ]; do shift; done
if [ "$1" = {addresses[0]} ]; then space={spaces[0]}; hide=true
else space={spaces[1]}; hide="mount -t tmpfs none {run}"; fi
shift
exec ip netns exec $space unshare --uts --mount sh -c "hostname $space; $hide; $*"
"""


def ip(*arguments):
    return subprocess.check_output(["ip", *arguments], text=True)


@pytest.fixture
def hosts():
    spaces = [f"drillbook-{os.getpid()}-{side}" for side in "ab"]
    if not shutil.which("ip") or subprocess.call(["ip", "netns", "add", spaces[0]]):
        pytest.skip("needs iproute2 and the right to make network namespaces")
    try:
        ip("netns", "add", spaces[1])
        ip(
            "-n",
            spaces[0],
            "link",
            "add",
            "eth0",
            "type",
            "veth",
            "peer",
            "eth0",
            "netns",
            spaces[1],
        )
        for space, address in zip(spaces, ADDRESSES, strict=True):
            ip("-n", space, "address", "add", f"{address}/24", "dev", "eth0")
            for link in ("lo", "eth0"):
                ip("-n", space, "link", "set", link, "up")
        yield spaces
    finally:
        for space in spaces:
            subprocess.call(["ip", "netns", "delete", space])


def test_a_job_runs_across_two_hosts_without_a_shared_run_folder(hosts, monkeypatch):
    shell = Path("remote-shell").absolute()
    shell.write_text(
        REMOTE_SHELL.format(addresses=ADDRESSES, spaces=hosts, run=Path("run").absolute())
    )
    shell.chmod(0o755)
    Path("hosts").write_text("".join(f"{address}:1\n" for address in ADDRESSES))
    monkeypatch.setenv("UCX_TLS", "tcp,self")  # Or MPI would find the two hosts' common memory.

    arguments = f"launcher.mpiexec_args=[-launcher,ssh,-launcher-exec,{shell},-iface,eth0]"
    placement = ["launcher.num_cpu=2", "launcher.hostfile=hosts", arguments]
    with Job(*WANDER, *placement, prefix=["ip", "netns", "exec", hosts[0]]) as job:
        assert job.wait() == 0, job.output
    assert info("run")["status"] == "finished"
    assert info("run")["ranks"][1]["host"] == hosts[1] != info("run")["ranks"][0]["host"]
    sent = ip("netns", "exec", hosts[1], "cat", "/sys/class/net/eth0/statistics/tx_bytes")
    assert int(sent) > 16 * 4 * info("run")["parameters"]  # 16 gradients in float32.
