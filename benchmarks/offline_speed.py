"""Updates a second of BC, TD3+BC and IQL beside d3rlpy's, on the same data, batch and networks.

Each side has one thread and draws its minibatches, and is timed by its CPU time once it is warm.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from commands import output_of
from pages import fill, table
from peer_side import PEERS, install, python_of

import drillbook

D3RLPY = SimpleNamespace(title="d3rlpy", venv="d3rlpy", needs_torch=True)
ALGOS, WIDTHS, SECONDS, WARM = ("bc", "td3_bc", "iql"), (64, 256), 2.0, 2


class Clock(drillbook.Callback):
    """Ends the run when it has been timed for long enough, and logs its rate."""

    def on_iteration(self, run):
        now = (run.steps, time.process_time())
        if run.progress.iterations <= WARM:
            self.start = now
        elif (seconds := now[1] - self.start[1]) >= SECONDS:
            run.metrics["rate"] = (now[0] - self.start[0]) / seconds
            run.finish()


def write_log(path):
    """Of Hopper's sizes. The values make no difference to the time."""
    rng, episodes, length = np.random.default_rng(0), 40, 500
    np.savez(
        path,
        observations=rng.standard_normal((episodes * (length + 1), 11), np.float32),
        actions=rng.uniform(-1, 1, (episodes * length, 3)).astype(np.float32),
        rewards=rng.random(episodes * length, np.float32),
        lengths=[length] * episodes,
    )


def own_rate(log, algo, width):
    overrides = [f"algo={algo}", f"data.path={log}", f"algo.network.hidden=[{width},{width}]"]
    overrides += ["algo.network.layer_norm=false"]  # As d3rlpy's.
    overrides += ["steps=1e6", "launcher.threads=1", "device=cpu", "wandb.mode=disabled"]
    overrides += ["callbacks=[offline_speed:Clock]", f"hydra.run.dir={log.parent}/{algo}{width}"]
    return drillbook.train(overrides).metrics["rate"].iloc[-1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--python", type=Path, help="one that has d3rlpy, in place of installing it"
    )
    if not (python := parser.parse_args().python):
        install(D3RLPY)
        python = python_of(D3RLPY)
    with tempfile.TemporaryDirectory() as folder:
        write_log(log := Path(folder, "log.npz"))
        printed = output_of(python, PEERS / "offline_d3rlpy.py", log, SECONDS, *WIDTHS)
        peer, rows = json.loads(printed.splitlines()[-1]), []
        for width, algo in ((width, algo) for width in WIDTHS for algo in ALGOS):
            own, theirs = own_rate(log, algo, width), peer["rates"][f"{algo} {width}"]
            rates = (f"{own:,.0f}", f"{theirs:,.0f}", f"{own / theirs:.1f}×")
            rows.append([f"`{algo}`", f"{width}, {width}", *rates])
    header = ["Learner", "Hidden layers", "drillbook", f"d3rlpy {peer['version']}", "Ratio"]
    print(markdown := table(header, rows))
    fill("offline.md", "speed", markdown)


if __name__ == "__main__":
    main()
