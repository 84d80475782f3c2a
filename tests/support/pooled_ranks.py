"""Run under `mpiexec` on fewer cores than ranks: the same steps, pooled and not."""

import numpy as np
import torch
from torch import nn

from drillbook.algos.backend.compiler import Compiler
from drillbook.algos.backend.optimizers import Adam
from drillbook.algos.backend.updater import Updater
from drillbook.runner.launch.forked_ranks import continue_in_fork


def descend(comm, may_pool):
    torch.manual_seed(0)
    network, sizes = nn.Linear(3, 1), []
    network.data_dependent = True

    def loss(network, batch, settings):
        sizes.append(len(batch["x"]))
        return {"loss": (network(batch["x"]) - batch["y"]).square().mean() * settings["scale"]}

    updater = Updater(network, network.parameters(), loss, Adam(), comm, Compiler(False), 100)
    torch.manual_seed(1 + comm.rank)
    units = 1 + (comm.rank == 0)  # The first rank has twice the share of the others.
    for _ in range(2):
        data = {"x": torch.randn(12 * units, 3), "y": torch.randn(12 * units, 1)}
        given = (data, torch.randperm(12 * units).view(3, -1), 0.1, units / (comm.size + 1))
        metrics = updater.descend(*given, {"scale": 2}, may_pool)
    state = torch.cat([updater.weights, *updater.optimizer_state]).tolist()
    return [*state, *metrics.values(), updater.steps], sizes[1:]


if __name__ == "__main__":
    continue_in_fork(lambda: None)
    from drillbook.runner.launch.mpi_communicator import MpiCommunicator

    comm = MpiCommunicator()
    (alone, _), (pooled, sizes) = descend(comm, False), descend(comm, True)
    np.testing.assert_allclose(pooled, alone, rtol=1e-4, atol=1e-6)
    assert pooled == comm.broadcast(pooled)
    if everyones := comm.gather(sizes):
        print(everyones)
