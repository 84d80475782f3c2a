import json

import pytest
from running import train

from drillbook.runner.cli import main


@pytest.fixture(scope="session")
def cartpole(tmp_path_factory):
    keys = ["eval.every=64", "eval.episodes=4", "checkpoint.every=64", "checkpoint.keep=9"]
    return train(tmp_path_factory.mktemp("cartpole"), *keys)


@pytest.fixture(scope="session")
def pong(tmp_path_factory):
    keys = ["env=atari_pong", "steps=64", "algo.network.encoder=cnn_tiny"]
    return train(tmp_path_factory.mktemp("pong"), *keys)


@pytest.fixture
def scores(capfd):
    def run(*arguments):
        capfd.readouterr()
        assert main(["eval", "--json", *map(str, arguments)]) == 0
        return json.loads(capfd.readouterr().out)

    return run


@pytest.fixture
def refusal(capfd):
    def run(*arguments, status=2):
        capfd.readouterr()
        assert main([*map(str, arguments)]) == status
        printed = capfd.readouterr()
        assert not printed.out
        return printed.err

    return run
