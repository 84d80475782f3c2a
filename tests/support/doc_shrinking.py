"""Shrinks a documented command by overrides. As a program, it then runs that command."""

import re
import sys

from drillbook.runner import api
from drillbook.runner.cli import main, parse
from drillbook.runner.commands import composer_for
from drillbook.runner.config.trees import flat
from drillbook.runner.planning.jobs import make_plan

STEPS = 64
# A key is lowered where every job has it, and any has more.
CAPS = {
    "num_envs": 2,
    "launcher.num_cpu": 2,
    "launcher.env_workers": 1,
    "launcher.threads": 1,
    "algo.batch_size": 32,
    "algo.minibatch_size": 32,
    "algo.collect_steps": 32,
    "algo.warmup_steps": 32,
    "algo.adapt_steps": 32,
    "algo.test_steps": 32,
    "algo.vds.batch_size": 32,
    "eval.every": 32,
    "eval.episodes": 1,
    "eval.max_steps": 10,
    "wandb.video.every": STEPS,
    "wandb.video.max_steps": 10,
}
ONE_BUDGET = {"steps": STEPS, "episodes": "null", "iterations": "null", "seconds": "null"}
RESUMED = {"steps": 3 * STEPS, "launcher.num_cpu": 2, "sweep.search.trials": 2}


def shrunk(arguments):
    match arguments:
        case ["train", *_]:
            return _with(arguments, _training_limits(arguments))
        case ["resume", *_]:
            typed = {each.partition("=")[0] for each in arguments}
            arguments = _with(arguments, {key: RESUMED[key] for key in RESUMED.keys() & typed})
    for flag, value in (("--checkpoint", STEPS), ("--episodes", 2)):
        if flag in arguments:
            at = arguments.index(flag) + 1
            arguments = [*arguments[:at], str(value), *arguments[at + 1 :]]
    return arguments


def shrunk_train(config=(), env=None):
    with api._calling([config], env) as arguments:
        arguments = shrunk(["train", *arguments])[1:]
    return api.train(arguments, env)


def shrunk_resume(run_dir, overrides=(), **options):
    return api.resume(run_dir, shrunk(["resume", *api._arguments_of(overrides)])[1:], **options)


def _training_limits(arguments):
    """Planning also validates the command as it is written."""
    args = parse(arguments)
    plan = make_plan(composer_for(args), args.overrides, args.multirun)
    jobs = [flat(job.document) for job in plan.jobs]
    limits = ONE_BUDGET | {"compile": "false"}
    for key, cap in CAPS.items():
        values = [job.get(key) for job in jobs]
        if all(isinstance(each, int) for each in values) and max(values) > cap:
            limits[key] = cap
    if "algo.adapt_steps" in limits:  # They are multiples of it.
        limits |= dict.fromkeys(("algo.collect_steps", "algo.test_steps"), CAPS["algo.adapt_steps"])
    if not any(job["wandb.video.every"] or job["wandb.mode"] != "auto" for job in jobs):
        limits["wandb.mode"] = "disabled"
    if plan.sweep:  # Each job costs a process.
        limits["seed"] = jobs[0]["seed"]
        if plan.sweep.search:
            limits["sweep.search.trials"] = 1
    return limits


def _with(arguments, values):
    kept = [each for each in arguments if re.sub(r"^\+*|=.*", "", each) not in values]
    return [*kept, *(f"{key}={value}" for key, value in values.items())]


if __name__ == "__main__":
    sys.exit(main(shrunk(sys.argv[1:])))
