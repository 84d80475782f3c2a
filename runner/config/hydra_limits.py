"""Refuses those of Hydra's own keys that would have no effect here."""

from typing import Any

from ...contracts import ConfigError
from .trees import is_below
from .yaml_files import Tree

_IN_EFFECT = (
    *("run.dir", "sweep.dir", "sweep.subdir", "mode", "launcher", "job.env_copy"),
    *("sweeper.params", "sweeper._target_"),
)
# These act only through a reference, in a folder's name or in the launcher's keys.
_REFERRED_TO = {"job.name": "job.name", "job.config.override_dirname": "job.override_dirname"}
# What is so anyway.
_AS_IT_IS: dict[str, tuple[Any, ...]] = {
    "job.chdir": (False, None),
    "output_subdir": (None,),
    "verbose": (False,),
    "sweeper.max_batch_size": (None,),
    "job_logging": ("none", "disabled"),
    "hydra_logging": ("none", "disabled"),
}
_LOGGING = "drillbook does not set up logging through Hydra. Use Python's `logging` in your module."
_INSTEAD = {
    "job.chdir": "a run stays in the working directory. A callback has run.run_dir.",
    "job.env_set": "a run's processes get the command's own variables. Export them in the shell.",
    "output_subdir": "a run has no such folder. Its config.yaml and run.json hold the same.",
    "sweeper.max_batch_size": "limit the jobs that run at once with sweep.cores.",
    "callbacks": "Hydra's callbacks are not run. Use drillbook's own key, callbacks.",
    **dict.fromkeys(("verbose", "job_logging", "hydra_logging"), _LOGGING),
}


def refuse_if_unused(written: str, value: Any, hydra: Tree) -> None:
    """`written` is a key or a group, such as `hydra.job.name`, and `hydra` the whole section."""
    key = written[len("hydra.") :].replace("/", ".")
    is_own_choice = written in ("hydra/output", "hydra/sweeper")  # Its keys are checked one by one.
    if is_own_choice or is_below(key, _IN_EFFECT) or value in _AS_IT_IS.get(key, ()):
        return
    for section, name in _REFERRED_TO.items():
        if is_below(key, [section]):
            if name in repr([hydra["run"], hydra["sweep"], hydra["launcher"]]):
                return
            raise ConfigError(
                f"nothing refers to it. Put ${{hydra.{name}}} into hydra.run.dir or "
                "hydra.sweep.subdir.",
                written,
            )
    advice = (text for section, text in _INSTEAD.items() if is_below(key, [section]))
    raise ConfigError(next(advice, "it would have no effect. Leave it out."), written)
