"""Names the machine that a figure is from."""

import os
import platform
import re
from pathlib import Path


def cpu_model():
    cpuinfo = Path("/proc/cpuinfo")
    model = cpuinfo.exists() and re.search(r"model name\s*: (.+)", cpuinfo.read_text())
    return model[1] if model else platform.machine()


def describe_machine():
    return f"{cpu_model()}, {os.cpu_count()} cores"
