"""Does what a snippet of the docs says, in the working directory, as its reader would."""

import contextlib
import io
import linecache
import os
import re
import shlex
import shutil
import subprocess
import sys
import types
from pathlib import Path

import pytest
import yaml
from doc_shrinking import shrunk, shrunk_resume, shrunk_train
from running import ROOT

import drillbook
from drillbook.runner.cli import main, parse

# Installs, make and benchmarks, and what needs a cluster, a GPU or a service.
NOT_RUN = re.compile(
    r"^(pip|apt|pre-commit) install|^make\b|benchmarks/"
    r"|\b(srun|sbatch)\b|submitit_slurm|launcher\.hostfile|device=cuda"
    r"|^wandb |wandb\.mode=online"
)
# What a config or a table's overrides take for granted, by a pattern of their heading and text.
CONTEXT = {
    r"^PettingZoo": "algo=ippo env=pettingzoo",
    r"\benv=pettingzoo": "algo=ippo",
    r"density:": "algo=ippo env=pathfinding env.kwargs.size=20",
    r"tasks:\s+ranges:": "algo=meta_td3 env=pendulum_family",
    r"x_position": "env=hopper",
    r"entry_point: my_module": "env=gym",
}
PLACEHOLDERS = {
    r"\[-m\]|\[PATH…\]|\[OVERRIDES\]|…": "",
    r"\bOVERRIDES\b": "seed=1",
    r"\bA B\b": "outputs/a outputs/b",
    r"--config FILE\b": "--config outputs/run/config.yaml",
    r"\bDIR(?= sweep\.)": "outputs/SWEEP",
    r"(?<=\()DIR\b": "'outputs/run'",
    r"\bDIR\b": "outputs/run",
    r"\$runs": "outputs",
    r"\$seed": "1",
    r'"\$@"': "",
    r'(?<="random"\], )range\(3\)': "[0]",  # A comparison's seeds.
    r"\bpython run\.py\b": "drillbook train",
}
_SHELL_SYNTAX = re.compile(r"[|<>;&$*`]|^(if|for|while|export|\w+=)")


class Reader:
    def __init__(self, run, search):
        """A finished run and a search, which stand for those that a page's reader has."""
        self._run, self._search = run, search
        shutil.copytree(ROOT / "tests/docs/reader", ".", dirs_exist_ok=True)
        shutil.copytree(ROOT / "examples", "examples")
        self._notebook = types.ModuleType("__main__")

    def follow(self, snippet):
        text = snippet.text
        for pattern, meaning in PLACEHOLDERS.items():
            text = re.sub(pattern, meaning, text)
        if snippet.saved_as:
            Path(snippet.saved_as).parent.mkdir(parents=True, exist_ok=True)
            Path(snippet.saved_as).write_text(snippet.text, encoding="utf-8")
        self._provide_for(text)
        match snippet.language:
            case "sh" | "console" | "bash" if re.search(r"^\$ ", text, re.MULTILINE):
                self._session(text)
            case "sh" if not snippet.is_block and _only_names_a_command(text):
                assert all(flag in _help_of(text.split()[1]) for flag in text.split()[2:])
            case "sh" | "console" | "bash":
                self._script(text)
            case "python":
                self._program(snippet, text)
            case "yaml":
                # A block may be only a comment, which is to head a file.
                Path("block.yaml").write_text(text if yaml.safe_load(text) else f"{text}seed: 1\n")
                self._command(["train", "--config", "block.yaml", *_context_of(snippet)])
            case "overrides":
                # The rows of the results are benchmarks.
                verb = "plan" if snippet.page in ("docs/results.md", "docs/general.md") else "train"
                self._command([verb, *_context_of(snippet), *shlex.split(text)])
            case "text" | "json" | "":
                assert not re.search(r"^(\$ )?(drillbook|python|import) ", text, re.MULTILINE)
            case other:
                raise AssertionError(f"nothing runs a block of {other}")

    def _provide_for(self, text):
        """The folders and the repository that it reads, and does not make."""
        made = re.findall(r"(?:\.dir=|--out )(outputs/[\w-]+)", text)
        for path in map(Path, re.findall(r"outputs/[\w-]+", text)):
            if not path.exists() and str(path) not in made:
                shutil.copytree(self._search if "sweep" in path.name.lower() else self._run, path)
        if "sb3-logs" in text:
            Path("sb3-logs").mkdir(exist_ok=True)
            shutil.copy(self._run / "monitor.csv", "sb3-logs")
        if "steady." in text or '"vanilla_pg' in text:
            shutil.copytree(ROOT / "examples", ".", dirs_exist_ok=True)
        if re.search(r"diff .*HEAD|drillbook check\s*$", text, re.MULTILINE):
            # They compose every algorithm on every env. A copy of conf/ stands in for ours.
            for name in ("config.yaml", "schema.json", "algo/ppo.yaml", "env/cartpole.yaml"):
                Path("conf", name).parent.mkdir(exist_ok=True)
                shutil.copy(ROOT / "conf" / name, Path("conf", name))
            shutil.copytree(ROOT / "conf/launcher", "conf/launcher")
            commit = "git -c user.name=reader -c user.email=reader commit -qm start"
            subprocess.run(f"git init -qb main && git add conf && {commit}", shell=True, check=True)
        if "python -m drillbook" in text:  # It may rewrite the checkout, so it gets a copy.
            others = shutil.ignore_patterns(".*", "outputs", "tests", "benchmarks", "images")
            shutil.copytree(ROOT, "drillbook", ignore=others)

    def _session(self, text):
        for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE):
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                self._script(command)
            lines = [
                line.split() for line in printed.getvalue().replace(f"{ROOT}/", "").splitlines()
            ]
            for line in shown.splitlines():
                # A default folder's name has the date in it.
                assert "outputs/" in line or "…" in line or line.split() in lines, line

    def _script(self, text):
        lines = re.split(r"\n|&&", text.replace("\\\n", " "))
        commands = [words for line in lines if (words := shlex.split(line, comments=True))]
        written = [" ".join(words) for words in commands]
        if not any(map(NOT_RUN.search, written)) and any(map(_SHELL_SYNTAX.search, written)):
            _in_a_shell(text)
            return
        for words, line in zip(commands, written, strict=True):
            if NOT_RUN.search(line):
                if found := re.search(r"drillbook train ", line):
                    self._command(["plan", *words[len(line[: found.end()].split()) :]])
            elif words[0] == "drillbook":
                self._command(words[1:])
            elif words[0] == "cd":
                os.chdir(words[1])
            elif not any(map(_SHELL_SYNTAX.search, words)) and words[0] not in ("else", "fi"):
                _in_a_shell(shlex.join(words))

    def _command(self, arguments):
        assert main(shrunk(arguments)) == 0

    def _program(self, snippet, text):
        if not snippet.is_block:
            self._notebook.drillbook = drillbook
        with pytest.MonkeyPatch.context() as patch:
            # As a notebook does, where a lambda's source then names its env.
            source = (len(text), None, text.splitlines(keepends=True), snippet.place)
            patch.setitem(linecache.cache, snippet.place, source)
            patch.setitem(sys.modules, "__main__", self._notebook)
            patch.setattr(drillbook, "train", shrunk_train)
            patch.setattr(drillbook, "resume", shrunk_resume)
            exec(compile(text, snippet.place, "exec"), vars(self._notebook))


def _context_of(snippet):
    described = f"{snippet.heading}\n{snippet.text}"
    found = [more for pattern, more in CONTEXT.items() if re.search(pattern, described)]
    return " ".join(found).split()


def _only_names_a_command(text):
    """As a sentence does with `drillbook eval --video`."""
    if not re.fullmatch(r"drillbook [a-z]+( --[\w-]+)*", text):
        return False
    try:
        return "--help" in text or not parse(text.split()[1:])
    except drillbook.ConfigError:
        return True


def _help_of(command):
    with contextlib.redirect_stdout(io.StringIO()) as printed, contextlib.suppress(SystemExit):
        main([command, "--help"])
    assert printed.getvalue(), f"there is no command {command}"
    return printed.getvalue()


def _in_a_shell(script):
    """There, too, `drillbook` shrinks what it is given."""
    program = Path(".bin", "drillbook").absolute()
    program.parent.mkdir(exist_ok=True)
    program.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m doc_shrinking "$@"\n')
    program.chmod(0o755)
    path = os.pathsep.join(
        map(str, [program.parent, Path(sys.executable).parent, os.getenv("PATH")])
    )
    subprocess.run(["sh", "-ec", script], env=os.environ | {"PATH": path}, check=True)
