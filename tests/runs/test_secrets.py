"""The value of `${oc.env:NAME}` is in no file."""

from pathlib import Path

import pytest
from mishaps import mishap
from running import TINY, assert_same_run, command, contents, info, train

import drillbook
from drillbook.runner.redaction import Secrets

TOKEN, PIN = "hunter2\\ü'+x9", "86753091"
TELLING = mishap("Telling", token="${oc.env:TOKEN}")


@pytest.fixture(autouse=True)
def secrets(monkeypatch):
    monkeypatch.setenv("TOKEN", TOKEN)
    monkeypatch.setenv("PIN", PIN)


def telling_files(folder):
    stored = contents(folder).items()
    return [path for path, data in stored if b"hunter2" in data or PIN.encode() in data]


@pytest.mark.parametrize("placing", [[], ["hydra/launcher=submitit_local"]], ids=str)
def test_a_failed_job_s_files_do_not_tell(placing):
    keys = [*TINY, *TELLING, "env.kwargs.breaks=true", *placing, "hydra.sweep.dir=sweep"]
    done = command("train", "-m", *keys)
    assert done.returncode == 1
    assert "connecting with ${oc.env:TOKEN}" in Path("sweep/0/output.log").read_text()
    assert "no such client" in info("sweep/0")["error"]
    assert telling_files("sweep") == []
    assert "hunter2" not in done.stdout + done.stderr


def test_checkpoints_do_not_tell_and_resume_exactly():
    lesson = "{key: '${oc.env:TOKEN}', pin: '${oc.decode:${oc.env:PIN}}'}"
    keys = [*TELLING, f"curriculum.lessons=[{lesson}]", "curriculum.score=return"]
    keys += ["curriculum.threshold=1e9", "wandb.mode=offline"]
    folder = drillbook.resume(train("run", *keys, "steps=128"), ["steps=256"]).run_dir
    assert_same_run(folder, train("whole", *keys))
    assert telling_files(folder) == []


def test_each_spelling_of_a_value_is_redacted(monkeypatch):
    monkeypatch.setenv("KEY", "-----BEGIN-----\nc2VjcmV0\n")
    monkeypatch.setenv("RANK", "1")
    redacted = Secrets(["TOKEN", "KEY", "RANK"]).redacted
    assert redacted("?t=hunter2%5C%C3%BC%27%2Bx9&r=1") == "?t=${oc.env:TOKEN}&r=1"
    assert redacted(repr(TOKEN.encode())) == 'b"${oc.env:TOKEN}"'
    assert redacted("c2VjcmV0") == "${oc.env:KEY}"
