"""Envs, policies and learners without a run around them."""

import contextlib

import torch

from drillbook.algos.algorithm import Context
from drillbook.algos.collector import Collector
from drillbook.algos.updates.compiler import Compiler
from drillbook.envs.config import EnvConfig
from drillbook.envs.group import GroupSpec
from drillbook.envs.vector import VectorEnvs
from drillbook.runner.launch.ranks import Solo
from drillbook.runner.registry import learner_class


def open_envs(indices=range(2), workers=0, seed=0, **config):
    return contextlib.closing(VectorEnvs(GroupSpec(EnvConfig(**config), indices, seed), workers))


def make_learner(envs, name="ppo", compiled=False, device="cpu", **config):
    torch.manual_seed(0)
    learner = learner_class(name, None)
    place = (len(envs.indices), envs.indices, Solo(), torch.device(device), Compiler(compiled))
    return learner(learner.Config(name=name, **config), Context(envs.spaces, 0, *place))


def roll_out(envs, length, seed=0):
    return Collector(envs, seed).collect(make_learner(envs).policy, length)
