"""The checks that need more than the config. They start nothing and write nothing."""

import contextlib
import importlib.util
from typing import Any

from ...algos.multi_agent.spaces import agent_count
from ...algos.spaces import spaces_fit
from ...common.imports import missing_extra
from ...contracts import ConfigError, Spaces
from ...envs.alike import check_alike
from ...envs.config import EnvConfig
from ...envs.conformance import refusing_exit
from ...envs.factory import make_batched, make_env, probe_spaces, spaces_of
from ..config.env_indices import evaluation_indices
from ..config.mpiexec import find_mpiexec
from ..config.registry import learner_class
from ..config.schema import RunConfig
from ..config.source_networks import why_other_networks
from ..config.trees import flat
from ..rendering.setup import check_can_draw, check_env_draws
from ..storage.run_folder import RunFolder
from ..stored_policy import initial_policy
from .callbacks.users import read_entry
from .env_trial import check_batched_offers, check_offers, try_out
from .logged_data import DataCheck, check_offline_source
from .machine_checks import check_machine, check_tasks_form_a_world


class Preflight:
    def __init__(self, joined: bool, on_other_machines: bool = False) -> None:
        self._joined, self._on_other_machines = joined, on_other_machines
        self._probed: dict[str, Spaces] = {}
        self._tried: set[str] = set()
        self._data = DataCheck()

    def check(self, config: RunConfig, from_start: bool = True) -> Spaces:
        check_tasks_form_a_world(config, self._joined)
        spaces = self._data.spaces(config, from_start, lambda: self._check_env(config, from_start))
        self._check_listed_envs(config, spaces)
        if not self._on_other_machines:
            check_machine(config, spaces, self._joined)
        if config.eval.kwargs and (config.eval.enabled or config.wandb.wants_videos):
            self._check_evaluation_env(config, spaces)
        if config.wandb.wants_videos:
            check_can_draw("rgb_array", "wandb.video.every")
            check_env_draws(config.env, "rgb_array", "wandb.video.every")
        for target in config.callbacks:
            read_entry(target)
        if config.launcher.ranks > 1 and not self._joined:
            find_mpiexec(config.launcher)
        if config.log.tensorboard and not importlib.util.find_spec("tensorboard"):
            raise missing_extra("tensorboard", "log.tensorboard")
        if not config.init_from and (key := config.algo.key_that_needs_a_policy()) and from_start:
            raise ConfigError("it needs a trained policy. Name its run with init_from=DIR.", key)
        if config.init_from and from_start:
            _check_initial_policy(config, config.init_from, spaces)
        return spaces

    def _check_env(self, config: RunConfig, from_start: bool) -> Spaces:
        """One env serves all checks, and all jobs of a sweep that ask the same of it."""
        algo, own = config.algo, config.env
        asked = (algo.env_methods(), algo.reset_options(), algo.key_that_chooses_starts())
        trial = repr((own, config.curriculum.lessons, config.curriculum.score, asked, from_start))
        with contextlib.ExitStack() as stack:
            env: Any = None
            if trial not in self._tried:
                env = make_batched(own, num_envs=1, seed=0) if own.batched else make_env(own)
                stack.callback(refusing_exit(env.close))
                self._probed[repr(own)] = spaces_of(env)
            spaces = self._probed[repr(own)]
            if agent_count(spaces) and not hasattr(algo, "agents"):
                raise ConfigError("this env has several agents. Use ippo or mappo.", "algo")
            algo.check(spaces)
            _check_user_modules(config, spaces, from_start)
            if algo.components:
                from ...algos.component import check_components  # It imports torch.

                check_components(algo, spaces, is_batched=own.batched)
            if env is not None:
                (check_batched_offers if own.batched else check_offers)(config, env)
                if from_start and not own.batched:
                    try_out(config, env)
        self._tried.add(trial)
        return spaces

    def _check_listed_envs(self, config: RunConfig, spaces: Spaces) -> None:
        """One env for each further set of values that the lists of `per_env` give."""
        env = config.env
        lists = [each for each in env.per_env.values() if isinstance(each, list)]
        firsts: dict[str, int] = {}
        for index in range(evaluation_indices(config).stop if lists else 0):
            firsts.setdefault(repr([each[index] for each in lists]), index)
        others = {index: self._probe(env.at(index)) for index in firsts.values() if index}
        check_alike(env, {0: spaces, **others})

    def _probe(self, env: EnvConfig) -> Spaces:
        if repr(env) not in self._probed:
            self._probed[repr(env)] = probe_spaces(env)
        return self._probed[repr(env)]

    def _check_evaluation_env(self, config: RunConfig, spaces: Spaces) -> None:
        try:
            other = self._probe(config.evaluation_env)
        except ConfigError as error:
            raise ConfigError(str(error).removeprefix("env.kwargs: "), "eval.kwargs") from None
        if not spaces_fit(other, spaces) and not _plays_in(config, spaces, other):
            raise ConfigError(f"they change the env's spaces, to {other}.", "eval.kwargs")


def _plays_in(config: RunConfig, trained_on: Spaces, other: Spaces) -> bool:
    import torch

    with torch.random.fork_rng(devices=[]):
        learner = learner_class(config.algo.name, config.algo.entry_point)
        return learner.make_policy(config.algo, trained_on).fitted_to(other) is not None


def _check_user_modules(config: RunConfig, spaces: Spaces, from_start: bool) -> None:
    """Making a policy tries a user's networks. A stored run is spared the further checks."""
    if not getattr(getattr(config.algo, "network", None), "user_modules", None):
        return
    import torch

    from ...algos.networks.user_modules import check_user_modules

    with torch.random.fork_rng(devices=[]):
        learner = learner_class(config.algo.name, config.algo.entry_point)
        policy = learner.make_policy(config.algo, spaces)
        if from_start:
            check_user_modules(policy)


def _check_initial_policy(config: RunConfig, source: str, spaces: Spaces) -> None:
    from ...algos.baselines.policy import BaselinePolicy  # It imports torch.

    try:
        stored = initial_policy(config)
    except ConfigError as error:
        raise ConfigError(str(error), "init_from") from None
    if isinstance(stored, BaselinePolicy):
        raise ConfigError(
            f"{source} is a baseline, which has no weights. To start from its behaviour, write "
            "its episodes with `drillbook record`, and learn from them with algo=bc.",
            "init_from",
        )
    learner = learner_class(config.algo.name, config.algo.entry_point)
    if check_offline_source(config, stored, lambda: learner.make_policy(config.algo, spaces)):
        return
    if stored.fitted_to(spaces) is None:
        raise ConfigError(f"{source} was trained on other spaces than this env's.", "init_from")
    document = RunFolder(source).read_config()
    if learner.make_policy(config.algo, spaces).weights_from(stored) is None:
        own = Spaces(stored.observation_space, stored.action_space)
        fix = why_other_networks(document["algo"], config.algo)
        if learner.make_policy(config.algo, own).weights_from(stored) is not None:
            fix = "They depend on the size of its team. Keep its number of agents."
        raise ConfigError(f"{source} has other networks. {fix}", "init_from")
    theirs = flat(document)
    for key, value in config.algo.initializers().items():
        if value not in (None, theirs.get(key)):
            raise ConfigError("the first weights are those of init_from. Leave it out.", key)
