"""Settles where a run is logged: by the config, then by wandb's own settings, then by default."""

import logging
import netrc
import os
import urllib.error
import urllib.parse
import urllib.request
from http import HTTPStatus
from pathlib import Path
from typing import Literal

import wandb

from .wandb_order import Order

log = logging.getLogger(__name__)

_PROBE_SECONDS = 3.0


def drop_bad_variables() -> bool:
    """wandb would not start with one. Returns whether there were any."""
    faults = {}
    for name, value in os.environ.items():
        try:
            if name.startswith("WANDB_"):
                wandb.Settings().update_from_env_vars({name: value})
        except (wandb.Error, ValueError) as error:
            faults[name] = "" if name == "WANDB_API_KEY" else " ".join(str(error).split())
    for name, fault in faults.items():
        log.warning("wandb refuses %s, so it logs offline without it. %s", name, fault)
        del os.environ[name]
    return bool(faults)


def choose_mode(wanted: str, own: wandb.Settings) -> Literal["online", "offline", "disabled"]:
    mode = own.mode if wanted == "auto" else wanted
    if mode == "disabled":
        return "disabled"
    if mode in ("offline", "dryrun"):
        return "offline"
    if not _is_logged_in(own):
        if "online" in (wanted, os.environ.get("WANDB_MODE")):
            log.warning("wandb is not logged in, so it logs offline. Run `wandb login`.")
        return "offline"
    if not _answers(own.base_url):
        log.warning("wandb's server does not answer, so it logs offline.")
        return "offline"
    return "online"


def run_path(order: Order, own: wandb.Settings) -> dict[str, str | None]:
    """What makes the parts of a resumed run one run, whatever the variables then say."""
    # The jobs of a sweep all inherit the variables.
    suffix = f"-{order.job}" if order.job else ""
    if own.sweep_id:  # A `wandb agent` has made the run, and waits for its metrics.
        return {
            "id": own.run_id,
            "name": own.run_name,
            "project": own.project,
            "entity": own.entity,
        }
    return {
        "id": own.run_id + suffix if own.run_id else order.run_id,
        "name": own.run_name + suffix if own.run_name else order.name,
        "project": order.project or own.project or "drillbook",
        "entity": order.entity or own.entity,
    }


def _is_logged_in(own: wandb.Settings) -> bool:
    """`wandb.login` would tell too, but it writes settings and asks the server."""
    if own.api_key or own.identity_token_file:
        return True
    try:
        logins = netrc.netrc(Path(os.environ.get("NETRC", "~/.netrc")).expanduser())
    except (OSError, netrc.NetrcParseError):
        return False
    return urllib.parse.urlsplit(own.base_url).netloc in logins.hosts


def _answers(url: str) -> bool:
    request = urllib.request.Request(url, method="HEAD")
    try:
        urllib.request.urlopen(request, timeout=_PROBE_SECONDS).close()
    except urllib.error.HTTPError as error:
        return error.code not in (HTTPStatus.BAD_GATEWAY, HTTPStatus.SERVICE_UNAVAILABLE)
    except OSError:
        return False
    return True
