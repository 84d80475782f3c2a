"""Whether an algorithm can run an env at all, told without importing any of the user's code."""

import ast
import contextlib
import io
import itertools
import warnings
from collections.abc import Iterator

from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete

from ...algos.config import AlgoConfig
from ...algos.multi_agent.spaces import agent_count
from ...contracts import ConfigError, Space, Spaces
from ...envs.config import EnvConfig
from ...envs.factory import probe_spaces
from ..config.registry import BUILT_IN
from ..config.schema import RunConfig
from .definitions import Definition

# What refuses a kind of env. Any other refusal is of a setting, which a reviewer must see.
_OF_KIND = ("algo", "algo.her.strategy", "algo.vds.members", "algo.tasks.ranges", "algo.agents")
_VECTOR = Box(-1, 1, (1,))
_GOALS = Dict(observation=_VECTOR, achieved_goal=_VECTOR, desired_goal=_VECTOR)
_ACTIONS: dict[str, Space] = {
    "Box": _VECTOR,
    "Discrete": Discrete(2),
    "MultiBinary": MultiBinary(2),
    "MultiDiscrete": MultiDiscrete([2, 2]),
}


class Pairings:
    def __init__(self) -> None:
        self._spaces: dict[str, list[Spaces]] = {}

    def may_run(self, config: RunConfig, env_code: Definition) -> bool:
        """True wherever it cannot be told."""
        algo, env = config.algo, config.env
        if algo.entry_point or algo.name not in BUILT_IN:
            return True
        if env.library == "pettingzoo":
            return hasattr(algo, "agents")
        if (key := repr((env, env_code.paths, env_code.digest))) not in self._spaces:
            self._spaces[key] = _guessed(env, env_code) if env_code.paths else _probed(env)
        return any(_accepts(algo, each) for each in self._spaces[key])


def _accepts(algo: AlgoConfig, spaces: Spaces) -> bool:
    if agent_count(spaces) and not hasattr(algo, "agents"):
        return False
    if getattr(getattr(algo, "demonstrations", None), "file", None):
        return True  # Its check would read that file, which may be a pickle.
    try:
        algo.check(spaces)
    except ConfigError as error:
        return error.key not in _OF_KIND
    return True


def _probed(env: EnvConfig) -> list[Spaces]:
    """An env that names no code is made. It may lack an id, an extra or a variable."""
    quiet = contextlib.redirect_stdout(io.StringIO())
    with contextlib.suppress(Exception), quiet, warnings.catch_warnings(action="ignore"):
        return [probe_spaces(env)]
    return _combined([], has_goals=True)


def _guessed(env: EnvConfig, code: Definition) -> list[Spaces]:
    """Stand-ins for every kind of space that the source may give it."""
    trees = []
    with contextlib.suppress(SyntaxError, ValueError):
        trees = [ast.parse(each) for each in code.files.values()]
    scopes: list[ast.AST] = [*trees]
    if not env.wrappers:  # A file may hold several envs.
        name = str(env.entry_point).rpartition(":")[2]
        classes = (each for tree in trees for each in tree.body if isinstance(each, ast.ClassDef))
        own = [each for each in classes if each.name == name and [*_kinds([each], "action")]]
        scopes = [*own] or scopes
    actions = [] if "Discretize" in repr(env.wrappers) else [*_kinds(scopes, "action")]
    names_goals = any(b"desired_goal" in each for each in code.files.values())
    return _combined(actions, names_goals or not [*_kinds(scopes, "observation")])


def _kinds(scopes: list[ast.AST], which: str) -> Iterator[str]:
    """The name of what is called in each assignment to the action or the observation space."""
    for node in itertools.chain.from_iterable(map(ast.walk, scopes)):
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            if any(ast.unparse(each).endswith(f"{which}_space") for each in targets):
                called = node.value.func if isinstance(node.value, ast.Call) else node.value
                yield ast.unparse(called).rpartition(".")[2]


def _combined(actions: list[str], has_goals: bool) -> list[Spaces]:
    kinds = actions if actions and set(actions) <= _ACTIONS.keys() else _ACTIONS
    observations = [_VECTOR, _GOALS] if has_goals else [_VECTOR]
    return [Spaces(each, _ACTIONS[kind]) for each in observations for kind in set(kinds)]
