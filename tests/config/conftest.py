from pathlib import Path

import pytest

from drillbook import ConfigError
from drillbook.runner.config.compose import Composer
from drillbook.runner.config.folders import config_folders
from drillbook.runner.planning.jobs import make_plan


@pytest.fixture(scope="session")
def built_in():
    return Composer(config_folders()[:1])


@pytest.fixture
def job_of(built_in):
    """The one job of some overrides, after writing the given files into ./conf."""

    def job_of(overrides="", files=None):
        for name, text in (files or {}).items():
            path = Path("conf", name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text if isinstance(text, bytes) else text.encode())
        composer = Composer(config_folders()) if files else built_in
        (job,) = make_plan(composer, overrides.split(), multirun=False).jobs
        return job

    return job_of


@pytest.fixture
def refusal(job_of):
    def refusal(overrides="", files=None):
        with pytest.raises(ConfigError) as caught:
            job_of(overrides, files)
        return str(caught.value)

    return refusal
