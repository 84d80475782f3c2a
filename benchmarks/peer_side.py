"""Installs the peers apart from the product, and times them."""

import json
import re
import sys
import time
from pathlib import Path

from commands import output_of
from measurement import Measurement, Work

BENCHMARKS = Path(__file__).resolve().parent
PEERS = BENCHMARKS / "peers"
VENVS = BENCHMARKS / ".venvs"


def python_of(peer):
    return VENVS / peer.venv / "bin" / "python"


def requirements_of(peer):
    return PEERS / f"{peer.venv}.txt"


def install(peer):
    venv = VENVS / peer.venv
    pins = requirements_of(peer).read_text()
    receipt = venv / "installed.txt"
    if receipt.exists() and receipt.read_text() == pins:
        return
    print(f"Installing {peer.title}", flush=True)
    output_of(sys.executable, "-m", "venv", venv)
    if peer.needs_torch:
        # First, or pip would pick a CUDA build of several GB.
        relative_venv = venv.relative_to(BENCHMARKS.parent)
        output_of("make", "-s", "torch", f"VENV={relative_venv}", cwd=BENCHMARKS.parent)
    output_of(python_of(peer), "-m", "pip", "install", "-r", requirements_of(peer))
    receipt.write_text(pins)


def peer_versions(peer):
    """The installed versions of torch and of the pinned packages."""
    pinned = re.findall(r"^[\w-]+", requirements_of(peer).read_text(), flags=re.MULTILINE)
    pip_list = ["pip", "list", "--format=json", "--disable-pip-version-check"]
    installed = json.loads(output_of(python_of(peer), "-m", *pip_list))
    return {
        package["name"]: package["version"]
        for package in installed
        if package["name"].replace("_", "-") in [*pinned, "torch"]
    }


def measure_peer(workload, contender):
    output = output_of(
        python_of(contender.peer),
        PEERS / f"{workload.name}_{contender.peer.name}.py",
        contender.iterations,
        time.time(),
        environment=contender.environment,
    )
    result = json.loads(output.splitlines()[-1])
    return Measurement(**result | {"work": Work(**result["work"])})
