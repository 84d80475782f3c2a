import shutil
import subprocess

import pytest

_MAY_UNSHARE = shutil.which("unshare") and not subprocess.call(
    ["unshare", "--mount", "--net", "--pid", "--fork", "true"], stderr=subprocess.DEVNULL
)
needs_namespaces = pytest.mark.skipif(
    not (_MAY_UNSHARE and shutil.which("ip")),
    reason="needs iproute2 and the right to make namespaces",
)


def after_mounting(*commands):
    """A prefix that runs a program with mounts of its own."""
    return ["unshare", "--mount", "sh", "-ec", "; ".join([*commands, 'exec "$@"']), "sh"]
