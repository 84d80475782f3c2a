from dataclasses import dataclass
from pathlib import Path

import pytest

from drillbook.runner.cli import main


@dataclass
class Answer:
    status: int
    out: str
    err: str


@pytest.fixture
def drillbook(capsys):
    def drillbook(*arguments):
        capsys.readouterr()
        return Answer(main(list(map(str, arguments))), *capsys.readouterr())

    return drillbook


@pytest.fixture
def write():
    def write(name, text):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
        return name

    return write


@pytest.fixture
def users_code(write, monkeypatch, tmp_path):
    """A module that could be imported, and that leaves a file behind if it is."""
    write("spy.py", "open('imported', 'w').close()")
    monkeypatch.syspath_prepend(tmp_path)
    yield
    assert not Path("imported").exists()
