"""Finding mistakes in the settings of `run` before anything is started."""

from datetime import timedelta
from pathlib import Path
from typing import Any

import click

from ..errors import InputError, ModelError
from ..labels import clean_label
from ..times import check_future

Given = dict[str, Any]

_LONGEST_GATE_S = 60


def settings_of(command: click.Command, config: Path | None) -> Given:
    """What the command would be given by the environment and the file."""
    return command.make_context(command.name, ["--config", str(config)] if config else []).params


def validate(given: Given) -> None:
    """A mistake here is one of usage, after which systemd does not start the service again."""
    try:
        check_settings(given)
    except (InputError, ModelError) as error:
        raise click.UsageError(str(error)) from error


def check_settings(given: Given) -> None:
    if given["no_camera"] and not (given["web"] or given["sync"]):
        raise InputError("--no-camera leaves nothing to do without --web or --sync.")
    check_future(given["expires"])
    if given["keep_pictures"] and given["keep_history"] == timedelta():
        raise InputError("Pictures are kept with the history, which is off. Leave one option out.")
    if given["model"]:
        from ..model.supply import canonical

        canonical(given["model"])
    if given["name"] is not None:
        clean_label(given["name"])
    _check_gate(given)
    if given["on_event"]:
        from ..outputs.program import words_of

        words_of(given["on_event"])
    if given["webhook"]:
        from ..outputs.webhook import check_address

        check_address(given["webhook"])
    if given["mqtt"]:
        from ..broker import Broker, device_name

        Broker.parse(given["mqtt"], given["mqtt_ca"]).client()
        device_name(given["mqtt_name"], given["name"])
    if given["sync"]:
        from ..sync.link import Group

        Group.parse(given["sync"], given["mqtt_ca"]).broker.client()
        if not (given["sync_key"] or "").strip():
            raise InputError(
                "--sync needs a passphrase, the same on every device. Set sync-key in the settings "
                "file, or EDGE_FEWSHOT_SYNC_KEY, to five or more random words."
            )
    if given["web"]:
        from ..web import host_and_port

        host_and_port(given["web"])
        if given["web_key"] and not given["web_cert"]:
            raise InputError("--web-key needs --web-cert as well.")


def _check_gate(given: Given) -> None:
    if given["gate"] is None and (given["gate_for"] or given["gate_delay"] or given["gate_low"]):
        raise InputError("The gate has no pin. Give its BCM number with --gate.")
    if not given["gate_pulse"] or max(given["gate_delay"], given["gate_pulse"]) > _LONGEST_GATE_S:
        raise InputError(
            f"A gate's pulse is longer than 0, and it and the delay are at most {_LONGEST_GATE_S} "
            "seconds each. Write milliseconds like 250ms."
        )
