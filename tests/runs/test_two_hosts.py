"""A job over two hosts that share neither memory nor the run folder."""

import contextlib
import os
import signal
from pathlib import Path

import pytest
from jobs import Job
from namespaces import needs_namespaces
from running import assert_same_run, info, train
from two_hosts import ip, two_hosts

import drillbook
from drillbook.runner.storage.run_folder import RunFolder

pytestmark = needs_namespaces

SLOW = ["env=gym", "env.entry_point=toys:Slow", "checkpoint.every=64", "launcher.num_cpu=2"]


@pytest.fixture
def hosts():
    with two_hosts(hidden=Path("run").absolute()) as made:
        yield made


def job_on(hosts, *overrides):
    arguments = f"launcher.mpiexec_args=[{','.join(hosts.mpich_arguments)}]"
    placement = [f"launcher.hostfile={hosts.hostfile}", arguments]
    return Job(*SLOW, *placement, *overrides, prefix=hosts.on_the_first)


def test_after_a_silent_host_has_ended_the_job_it_resumes_to_the_run_of_one_host(hosts):
    Path("slow").touch()
    with job_on(hosts, "steps=1024", "launcher.host_timeout=3") as job:
        job.wait_for("run/checkpoints/step-000000000128.json")
        sent = ip("netns", "exec", hosts.names[1], "cat", "/sys/class/net/eth0/statistics/tx_bytes")
        ip("-n", hosts.names[1], "link", "set", "eth0", "down")
        assert job.wait() == 1, job.output
    assert int(sent) > 8 * 4 * info("run")["parameters"]  # 8 gradients in float32.
    assert info("run")["ranks"][1]["host"] == hosts.names[1]
    assert f"the host {hosts.names[1]} has not answered" in info("run")["error"]
    assert info("run")["error"] in job.output

    Path("slow").unlink()
    ip("-n", hosts.names[1], "link", "set", "eth0", "up")
    resume = ["resume", "run"]
    with Job(prefix=hosts.on_the_first, command=resume) as job:
        assert job.wait() == 0, job.output
    assert_same_run("run", train("one_host", *SLOW, "steps=1024"))


def test_a_host_whose_processes_die_ends_the_job(hosts):
    Path("slow").touch()
    with job_on(hosts, "steps=1e6") as job:
        job.wait_for("run/checkpoints/step-000000000064.json")
        for pid in ip("netns", "pids", hosts.names[1]).split():
            with contextlib.suppress(ProcessLookupError):  # One takes the others with it.
                os.kill(int(pid), signal.SIGKILL)
        assert job.wait() == 1, job.output
    assert info("run")["status"] == "failed"
    assert RunFolder("run").checkpoints.find().steps >= 64
    drillbook.load_policy("run")
