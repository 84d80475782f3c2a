"""examples/notebook.ipynb, and what its reader does next, in a real kernel."""

import json
import os
from dataclasses import dataclass

import pytest
from jupyter_client.manager import start_new_kernel
from running import ROOT, TINY, info

CELLS = json.loads((ROOT / "examples/notebook.ipynb").read_bytes())["cells"]


@dataclass
class Output:
    stdout: str = ""
    stderr: str = ""
    value: str | None = None
    error: str | None = None


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("notebook")


@pytest.fixture(scope="module")
def run(folder):
    """Runs a cell, and interrupts the kernel as each of some texts appears."""
    variables = os.environ | {"IPYTHONDIR": str(folder / ".ipython")}
    variables.pop("PYTEST_CURRENT_TEST", None)  # The kernel would treat its output otherwise.
    manager, client = start_new_kernel(cwd=folder, env=variables, startup_timeout=300)

    def run(code, interrupt_at=()):
        output, awaited = Output(), list(interrupt_at)

        def note(message):
            match message["content"]:
                case {"name": "stdout" | "stderr" as name, "text": text}:
                    setattr(output, name, getattr(output, name) + text)
                case {"ename": name, "evalue": cause}:
                    output.error = f"{name}{cause}"
                case {"data": {"text/plain": text}}:
                    output.value = text
            if awaited and awaited[0] in output.stdout + output.stderr:
                awaited.pop(0)
                manager.interrupt_kernel()

        client.execute_interactive(code, output_hook=note, timeout=300, stop_on_error=False)
        return output

    yield run
    client.stop_channels()
    manager.shutdown_kernel()


@pytest.fixture(scope="module")
def outputs(run):
    return [run("".join(cell["source"])) for cell in CELLS if cell["cell_type"] == "code"]


def test_the_notebook_learns_with_a_bar_on_one_line(outputs):
    assert [(each.error, each.stderr) for each in outputs] == [(None, "")] * len(outputs)
    _, training, _, acting, _ = outputs
    (bar,) = [line for line in training.stdout.split("\n") if "% |" in line]
    assert bar.rpartition("\r")[2].startswith("100% |█")
    assert acting.value == "array([1, 0])"


@pytest.mark.parametrize("ranks", [1, 2])
def test_an_interrupt_saves_the_run_and_a_second_call_goes_on(ranks, run, outputs, folder):
    arguments = [*TINY, "steps=1e9", f"launcher.num_cpu={ranks}", f"hydra.run.dir=on{ranks}"]
    arguments += [f"launcher.env_workers={ranks - 1}"]
    stopped = run(f"drillbook.train({arguments}, env=Room)", interrupt_at=["steps/s"])
    assert stopped.error == "KeyboardInterrupt"
    assert "env=factory)" in stopped.stdout
    assert len([line for line in stopped.stdout.split("\n") if "% |" in line]) == 1
    saved = info(folder / f"on{ranks}")
    assert saved["status"] == "stopped"
    more = {"steps": saved["steps"] + 64, "launcher": "local"}
    resumed = run(f"drillbook.resume('on{ranks}', {more}, env=Room).metrics.steps.max().item()")
    assert resumed.value == str(more["steps"])
    assert "other code" not in resumed.stdout


def test_a_second_interrupt_ends_the_cell_and_not_the_kernel(run, outputs, folder):
    stuck = f"""
class Stuck(drillbook.Callback):
    def on_iteration(self, run):
        print("asleep", flush=True)
        __import__("time").sleep(300)

drillbook.train({TINY}, env=Room, overrides={{"callbacks": [Stuck], "hydra.run.dir": "stuck"}})
"""
    assert run(stuck, interrupt_at=["asleep", "Saving"]).error == "KeyboardInterrupt"
    assert info(folder / "stuck")["status"] == "stopped"
    assert run("Room().leak").value == "0.05"
