"""Weights & Biases. Nothing that goes wrong in here ends the run."""

import contextlib
import logging
import os
import threading
import urllib.error
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import wandb
from wandb.sdk.lib.wbauth import authenticate_session

from ....contracts import Metrics
from ...config.wandb_schema import WandbConfig
from ...config.yaml_files import Tree
from .outbox import VideoOutbox

log = logging.getLogger(__name__)

_PROBE_SECONDS = 3.0
_START_SECONDS = 20.0
_FINISH_SECONDS = 60.0
_FINISH_SECONDS_AFTER_FAILURE = 3.0


class Wandb:
    def __init__(self, config: WandbConfig, document: Tree, folder: Path, run_id: str) -> None:
        self._run = None
        self._broken = False
        self._outbox = VideoOutbox(folder) if config.wants_videos else None
        with self._guarded():
            mode = _choose_mode(config.mode)
            if mode == "offline":
                # Offline must mean that nothing leaves the machine, crash reports included.
                os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
            self._run = run = wandb.init(
                id=run_id,
                name="/".join(folder.parts[-2:]) if folder.name.isdigit() else folder.name,
                dir=folder,
                config=document,
                mode=mode,
                project=config.project,
                entity=config.entity,
                group=config.group,
                tags=config.tags,
                resume="allow" if mode == "online" else None,
                allow_val_change=True,
                reinit="create_new",
                settings=wandb.Settings(silent=True, console="off", init_timeout=_START_SECONDS),
            )
            # An axis of our own, because wandb drops rows whose step goes back, as on a resume.
            run.define_metric("*", step_metric="steps")
            log.info("wandb: %s", run.url if mode == "online" else mode)

    def write(self, row: Metrics, share_of_budget: float) -> None:
        if self._run and not self._broken:
            with self._guarded():
                self._send_videos()
                self._run.log(row)

    def _send_videos(self) -> None:
        for steps, name, path in self._outbox.waiting() if self._outbox else ():
            if self._run:
                video = wandb.Video(str(path), format="mp4")
                self._run.log({"steps": steps, f"video/{name}": video})
                path.unlink()  # wandb has made its own copy.

    def close(self, failed: bool) -> None:
        finishing = threading.Thread(target=self._finish, args=(failed,), daemon=True)
        finishing.start()
        finishing.join(_FINISH_SECONDS_AFTER_FAILURE if failed or self._broken else _FINISH_SECONDS)
        if finishing.is_alive():
            log.warning("wandb did not finish in time. `wandb sync` uploads what is missing.")

    def _finish(self, failed: bool) -> None:
        with self._guarded():
            if self._run:
                self._run.finish(exit_code=int(failed))
            if wandb.run is None:  # Ends wandb's own process, unless our caller has a run too.
                wandb.teardown()

    @contextlib.contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if not self._broken:
                log.warning("wandb failed, and the run goes on without it: %s", error)
            self._broken = True


def _choose_mode(wanted: str) -> Literal["online", "offline", "disabled"]:
    if wanted == "auto":
        wanted = os.environ.get("WANDB_MODE") or "auto"
    if wanted in ("offline", "dryrun", "disabled"):
        return "disabled" if wanted == "disabled" else "offline"
    settings = wandb.Settings()
    settings.update_from_system_settings()
    settings.update_from_env_vars(dict(os.environ))
    server = settings.base_url
    if not authenticate_session(
        host=server, source="drillbook", prompt=False, update_session=False
    ):
        if wanted != "auto":
            log.warning("wandb is not logged in, so it logs offline. Run `wandb login`.")
        return "offline"
    if not _answers(server):
        log.warning("wandb's server does not answer, so it logs offline. Use `wandb sync` later.")
        return "offline"
    return "online"


def _answers(url: str) -> bool:
    try:
        urllib.request.urlopen(
            urllib.request.Request(url, method="HEAD"), timeout=_PROBE_SECONDS
        ).close()
    except OSError as error:
        return isinstance(error, urllib.error.HTTPError)
    return True
