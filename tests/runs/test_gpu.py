"""The CUDA path, against the CPU's."""

import pytest
import torch
from configs import CONFIGS, SAVE_ALL, middle, train
from jobs import PLACEMENTS
from running import assert_same_run, info, rows, weights

import drillbook

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

IMAGES = ["env=gym", "env.entry_point=toys:BrightSide", "algo.network.encoder=cnn_tiny"]


@pytest.mark.parametrize("algo", CONFIGS)
def test_a_gpu_learns_what_the_cpu_learns_with_and_without_graphs(algo):
    on_cpu = train("cpu", algo, "device=cpu", *SAVE_ALL)
    eager = train("eager", algo, "device=cuda", "compile=false", *SAVE_ALL)
    graphed = train("graphed", algo, "device=cuda", *SAVE_ALL)
    assert info(graphed)["compiled"]
    torch.testing.assert_close(weights(graphed), weights(eager), atol=1e-4, rtol=1e-4)
    early = [weights(each, checkpoint=middle(on_cpu)) for each in (eager, on_cpu)]
    torch.testing.assert_close(*early, atol=5e-3, rtol=1e-3)


@pytest.mark.parametrize("algo", CONFIGS)
def test_a_run_on_a_gpu_resumes_exactly_and_moves_between_devices(algo):
    folder = train("run", algo, "device=cuda", *SAVE_ALL)
    drillbook.resume(folder, checkpoint=middle(folder))
    assert_same_run(folder, folder / "superseded" / "1")
    for device, steps in (("cpu", 1024), ("cuda", 1536)):
        drillbook.resume(folder, [f"device={device}", f"steps={steps}"])
        assert info(folder)["device"] == device
        assert rows(folder)[-1]["steps"] >= steps


@pytest.mark.parametrize("algo", ["ppo", "trpo", "acktr", "dqn"])
def test_auto_takes_the_gpu_for_images_and_repeats_itself(algo):
    one, other = (train(name, algo, *IMAGES) for name in ("one", "other"))
    assert info(one)["device"] == "cuda"
    assert_same_run(one, other)


def test_auto_leaves_small_networks_on_the_cpu():
    assert info(train("run", "ppo"))["device"] == "cpu"


def test_two_ranks_on_a_gpu_give_the_update_of_one():
    config = ["device=cuda", "algo.minibatch_size=null"]
    one, two = train("one", "trpo", *config), train("two", "trpo", *config, *PLACEMENTS["mpich"])
    torch.testing.assert_close(weights(two), weights(one), atol=2e-3, rtol=1e-3)
