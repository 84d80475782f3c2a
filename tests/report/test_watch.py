import json
import signal
import subprocess
import sys

from drillbook.runner.storage.run_folder import RunFolder


def test_a_watched_report_follows_a_job_from_before_its_start(write_rows, sweep, tmp_path):
    out, arrival = tmp_path / "out", tmp_path / "later"
    run = write_rows([{"steps": 10, "time": 1}], status="running")
    command = [sys.executable, "-m", "drillbook.runner.cli", "report", "--watch", arrival]

    def run_after(text):
        assert any(text in line for line in watcher.stdout)
        return json.loads((out / "summary.json").read_text())["envs"][0]["settings"][0]["runs"][0]

    with subprocess.Popen(
        [*command, "--out", out, "--metric", "train/loss"],
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # Also under nohup.
    ) as watcher:
        try:
            assert "Waiting for runs" in watcher.stdout.readline()
            with RunFolder(run).hold():
                arrival.symlink_to(sweep)
                assert run_after("Wrote")["status"] == "running"
                assert 'http-equiv="refresh"' in (out / "index.html").read_text()
                with (run / "metrics.jsonl").open("a") as metrics:
                    metrics.write('{"steps": 20, "time": 2, "train/loss": 3}\n{"steps": 3')
                assert run_after("Wrote")["steps"] == 20
                assert "damaged" not in (out / "index.html").read_text()
            assert run_after("Wrote")["status"] == "failed"  # Killed: only its lock has changed.
        finally:
            watcher.send_signal(signal.SIGINT)
    assert watcher.returncode == 128 + signal.SIGINT
    assert "refresh" not in (out / "index.html").read_text()
    assert (out / "toy-v0-train-loss-steps.pdf").exists()
    assert not (out / "superseded").exists()
