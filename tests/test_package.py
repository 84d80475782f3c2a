import ast
import graphlib
import itertools
import os
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest
from running import ROOT, TINY, info

PACKAGES = ("algos", "common", "envs", "runner")
OWN_ENV = "from toys import Counting as Mine\n"


def imports_of(path):
    """The full name of all that a file imports, also in functions and only for type checking."""
    package = ["drillbook", *path.relative_to(ROOT).parent.parts]
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parent = package[: len(package) - node.level + 1] if node.level else []
            parent += [node.module] if node.module else []
            yield from (".".join([*parent, alias.name]) for alias in node.names)


def import_graph():
    """What each module or folder imports of those beside it. A folder imports what its files do."""
    files = [*ROOT.glob("*.py"), *(p for each in PACKAGES for p in (ROOT / each).rglob("*.py"))]
    modules = {path.relative_to(ROOT).with_suffix("").parts: path for path in files}
    graph = defaultdict(set)
    for source, path in modules.items():
        for name in imports_of(path):
            top, *parts = name.split(".")
            homes = (parts, [*parts, "__init__"], parts[:-1], [*parts[:-1], "__init__"])
            target = next((tuple(each) for each in homes if tuple(each) in modules), source)
            if top == "drillbook" and target != source:
                depth = next(n for n in itertools.count() if source[:n] != target[:n])
                graph["/".join(source[:depth])].add("/".join(target[:depth]))
    return graph


def test_no_modules_or_folders_import_each_other():
    graph = import_graph()
    assert "runner/training" in graph["runner/launch"]
    assert "runner/sweeps/search" in graph["runner/sweeps/sweep"]  # Only inside a function.
    graphlib.TopologicalSorter(graph).prepare()


@pytest.mark.parametrize("folder", ["algos", "envs", "common"])
def test_imports_point_one_way(folder):
    others = (f"drillbook.{each}." for each in PACKAGES if each not in (folder, "common"))
    forbidden = ("hydra", "omegaconf", "wandb", "mpi4py", *others)
    found = {name for path in (ROOT / folder).rglob("*.py") for name in imports_of(path)}
    assert "drillbook.contracts.ConfigError" in found
    assert [name for name in found if name.startswith(forbidden)] == []


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], "numpy"),
        (["plan"], "numpy"),
        (["train", "algo.gamma=2"], "numpy"),
        (["train", *TINY, "launcher.num_cpu=2"], "torch"),  # The parent of the ranks.
        (["train", *TINY], "mpi4py"),
    ],
)
def test_a_command_imports_only_what_it_needs(arguments, unwanted):
    program = [sys.executable, "-X", "importtime", "-m", "drillbook.runner.cli", *arguments]
    lines = subprocess.run(program, capture_output=True, text=True, check=False).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "drillbook.contracts" in imported
    assert unwanted not in imported


def test_run_py_finds_the_user_s_envs_package_and_not_ours():
    Path("envs").mkdir()
    Path("envs/__init__.py").write_text(OWN_ENV)
    arguments = [*TINY, "env=gym", "env.entry_point=envs:Mine", "hydra.run.dir=run"]
    subprocess.run([sys.executable, ROOT / "run.py", *arguments], check=True)
    assert info("run")["status"] == "finished"


def test_the_wheel_trains_from_a_folder_with_its_own_envs_package():
    ignored = shutil.ignore_patterns(".*", "outputs", "benchmarks", "build", "*.egg-info")
    source = shutil.copytree(ROOT, Path("source").absolute(), ignore=ignored)
    target = Path("installed").absolute()
    pip = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-index",
        "--no-build-isolation",
    ]
    subprocess.run([*pip, "--quiet", "--target", target, source], check=True)
    shutil.rmtree(source)
    Path("envs").mkdir()
    Path("envs/__init__.py").write_text(f"{OWN_ENV}import drillbook\nprint(drillbook.__file__)\n")

    arguments = [*TINY, "env=gym", "env.entry_point=envs:Mine", "launcher=subproc", "algo=trpo"]
    environment = {**os.environ, "PYTHONPATH": f"{target}{os.pathsep}{os.environ['PYTHONPATH']}"}
    printed = subprocess.check_output(
        [target / "bin/drillbook", "train", *arguments], env=environment, text=True
    )
    assert printed.count(f"{target}/drillbook/__init__.py") == 2  # The learner and its worker.
    assert "Finished" in printed
