"""Envs, policies and learners without a run around them."""

import contextlib

import torch
from pydantic import TypeAdapter

from drillbook.algos.algorithm import Context
from drillbook.algos.backend.compiler import Compiler
from drillbook.algos.data.collector import Collector
from drillbook.contracts import Alone
from drillbook.envs.config import EnvConfig
from drillbook.envs.group import GroupSpec
from drillbook.envs.vector import VectorEnvs
from drillbook.runner.config.registry import learner_class


def open_envs(indices=range(2), workers=0, seed=0, logged=(), **config):
    spec = GroupSpec(EnvConfig(**config), indices, seed, tuple(logged))
    return contextlib.closing(VectorEnvs(spec, workers))


def make_learner(envs, name="ppo", compiled=False, device="cpu", **config):
    torch.manual_seed(0)
    learner = learner_class(name, None)
    place = (len(envs.indices), envs.indices, Alone(), torch.device(device), Compiler(compiled))
    return learner(learner.Config(name=name, **config), Context(envs.spaces, 0, *place, envs))


def roll_out(envs, length, seed=0):
    return Collector(envs, seed).collect(make_learner(envs).policy, length)


def learner_with(envs, name, **config):
    """Its sections are given as dictionaries."""
    checked = TypeAdapter(learner_class(name, None).Config).validate_python(config | {"name": name})
    return make_learner(envs, **vars(checked))


def iterate(learner, envs, times=1, progress=0.0):
    collector = Collector(envs, 0)
    return [learner.run_iteration(collector, progress) for _ in range(times)][-1]


def batch_of(learner, envs):
    """The batch that the learner would learn from."""
    seen = {}
    learner.learn = lambda batch, rows, progress: seen.update(batch) or {}
    learner.iterate(Collector(envs, 0), 0.0)
    return seen
