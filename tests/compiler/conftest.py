import platform

import pytest
import torch

from drillbook.algos.backend.compiler import machine, program

HAS_AVX2 = platform.machine() == "x86_64" and torch.cpu.get_capabilities()["avx2"]


@pytest.fixture(scope="session")
def machines():
    """The host, the host with each other width of vector, and AVX2 without what came after."""
    found = {"host": machine.host()}
    for lanes in (4, 16):
        found[f"{lanes} lanes"] = wide = machine.host.__wrapped__()
        wide.lanes, wide.registers = lanes, 32
    if HAS_AVX2:
        found["avx2"] = machine.Machine("x86_64-unknown-linux-gnu", "haswell", "+avx,+avx2,+fma")
    return found


@pytest.fixture(params=["host", "avx2", "4 lanes", "16 lanes"])
def each_machine(request, machines, monkeypatch):
    if request.param not in machines:
        pytest.skip("needs AVX2")
    monkeypatch.setattr(program, "host", lambda: machines[request.param])
    return list(machines).index(request.param)
