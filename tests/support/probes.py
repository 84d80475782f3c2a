"""Callbacks and learners that let a test reach into a run."""

import hashlib
import os
import signal
from pathlib import Path

import drillbook


class SignalAt(drillbook.Callback):
    """Signals its own process, so that the run stops one iteration later."""

    def __init__(self, steps):
        self.steps = steps

    def on_iteration(self, run):
        if run.steps == self.steps:
            os.kill(os.getpid(), signal.SIGUSR1)


class Witness:
    """Mixed into a learner, it has each rank write down its weights after every iteration."""

    def iterate(self, collector, progress):
        metrics = super().iterate(collector, progress)
        data = b"".join(each.numpy().tobytes() for each in self.policy.state_dict().values())
        with Path(f"weights-of-rank-{self.context.comm.rank}").open("a") as file:
            print(hashlib.sha256(data).hexdigest(), file=file)
        return metrics


def __getattr__(name):
    """`probes:witnessed_ppo` is PPO with a `Witness`, and so on for every algorithm."""
    from drillbook.runner.config.registry import learner_class

    if not name.startswith("witnessed_"):
        raise AttributeError(name)
    return type(name, (Witness, learner_class(name.removeprefix("witnessed_"), None)), {})
