"""Runs a child quietly, and shows its output only if it fails."""

import os
import shlex
import subprocess

from measurement import BenchmarkError


def output_of(*arguments, cwd=None, environment=None):
    command = [str(argument) for argument in arguments]
    child = subprocess.run(
        command, cwd=cwd, env=os.environ | (environment or {}), capture_output=True, text=True
    )
    if child.returncode != 0:
        raise BenchmarkError(f"{shlex.join(command)} failed:\n{child.stdout}{child.stderr}")
    return child.stdout
