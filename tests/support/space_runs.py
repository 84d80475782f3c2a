"""Tiny runs and bare policies on the envs and spaces of `space_toys`."""

import numpy as np
import replay_toys
import running
from pydantic import TypeAdapter

from drillbook.algos.backend.transfer import as_tensor
from drillbook.algos.spaces import storage_dtype
from drillbook.contracts import Spaces, to_record
from drillbook.runner.config.registry import learner_class


def train(folder, algo, env, *overrides, **kwargs):
    run = running.train if algo == "ppo" else replay_toys.train
    named = [f"env.kwargs.{key}={value}" for key, value in kwargs.items()]
    env = ["env=gym", f"env.entry_point={env if ':' in env else f'space_toys:{env}'}", *named]
    return run(folder, f"algo={algo}", *env, "eval.final=false", "steps=128", *overrides)


def policy_of(algo, seen, done, **keys):
    learner = learner_class(algo, None)
    config = TypeAdapter(learner.Config).validate_python({"name": algo, **keys})
    config.check(Spaces(seen, done))
    return learner.make_policy(config, Spaces(seen, done))


def batch_of(space, values):
    layout = storage_dtype(space)
    return as_tensor(np.array([to_record(each, layout) for each in values], layout))
