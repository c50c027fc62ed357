"""Commands for running devices: backup, restore, merge, doctor, service and link."""

import getpass
import os
import sys
from pathlib import Path
from typing import Any

import click

from ..errors import InputError
from ..files import cache_folder, replacing, store_path
from ..labels import counted
from . import options, run
from .printing import confirm, note, say
from .settings import PREFIX, default_config
from .validation import settings_of, validate


@click.command()
@click.argument("file", type=options.FILE)
@options.store
def backup(file: Path, **shared: Any) -> None:
    """Copy the store to FILE, even while it is in use.

    FILE is new, or an older backup of the same store.
    """
    with options.open_recognizer(shared, upgrade=False) as recognizer:
        recognizer.backup(file)
    say(f"Copied {recognizer.store.path} to {file}.")


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@options.yes
@options.store
def restore(file: Path, yes: bool, **shared: Any) -> None:
    """Go back to the backup FILE, dropping all later changes.

    The store may be in use, damaged or missing.
    """
    from ..store import backups

    def ask(done: backups.Restored) -> None:
        confirm("\n".join([*done.notes, f"Replace all of {path} with {file}?"]), yes)

    path = store_path(shared["store"])
    done = backups.restore(path, file.expanduser(), options.CAUSE, ask)
    say("\n".join([f"Restored {path} from {file}.", *done.notes]))
    with options.open_recognizer(shared) as recognizer:
        options.note_if_synced(recognizer.store, "Sync will bring the later changes back.")


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@options.store
@options.model
def merge(file: Path, **shared: Any) -> None:
    """Bring another store into this one, with its renames and deletions."""
    from ..store.store import Store

    if not store_path(shared["store"]).exists():
        Store(file.expanduser(), create=False, upgrade=False).close()  # or its error leaves a store
    with options.open_recognizer(shared, create=True) as recognizer:
        if not recognizer.store.setting("model"):
            note(f"Starting a new store at {recognizer.store.path}.")
        done = recognizer.merge(file)
    say(
        f"Added {counted(done.classes, 'class')} and {counted(done.snaps, 'snap')}; "
        f"updated {done.updated}, erased {done.erased}."
    )
    for sentence in done.notes:
        say(sentence)
    if done.forgotten:
        note(
            f"It left out {counted(done.forgotten, 'class')} that had been forgotten here. To go "
            "back to a backup, use 'edge-fewshot restore'."
        )


@click.command()
@run.camera
@run.broker
@options.store
@options.model
@options.threads
def doctor(**given: Any) -> None:
    """Check the settings, store, model, camera, broker, sync and pins, and say what to mend."""
    from .checks import checks

    failed = False
    for name, passed, finding in checks(settings_of(run.run, given["config"]) | given):
        say(f"{'ok  ' if passed else 'MEND'}  {name:8} {finding}")
        failed |= not passed
    if failed:
        raise SystemExit(1)


@click.command()
@click.option("--output", type=options.FILE, help="Write it here instead of printing it.")
@options.store
def service(output: Path | None, store: Path | None, config: Path | None) -> None:
    """Write a systemd unit that runs it from boot.

    The service takes its settings from the TOML file, so that no password is in the unit.
    """
    from ..outputs.systemd import unit

    validate(settings_of(run.run, config))
    command = [sys.executable, "-m", "edge_fewshot", "run", "--headless", "--service"]
    if config:
        command += ["--config", str(config.absolute())]
    else:
        note(f"The service will take its settings from {default_config()}, once that exists.")
    # The service must use this user's store and models, whatever its own environment is.
    chosen = click.get_current_context().get_parameter_source("store")
    if chosen != click.core.ParameterSource.DEFAULT_MAP and (
        store or "XDG_DATA_HOME" in os.environ
    ):
        command += ["--store", str(store_path(store).absolute())]
    environment = {f"{PREFIX}CACHE": str(cache_folder().absolute())}
    if models := os.environ.get(f"{PREFIX}MODELS"):
        environment[f"{PREFIX}MODELS"] = str(Path(models).expanduser().absolute())
    if not config and (folder := os.environ.get("XDG_CONFIG_HOME")):
        environment["XDG_CONFIG_HOME"] = folder
    text = unit(command, getpass.getuser(), environment)
    if not output:
        say(text.rstrip())
        return
    with replacing(output) as part:
        part.write_text(text, encoding="utf-8")
    note(f"Wrote {output}. Install it with:")
    note(f"  sudo cp {output} /etc/systemd/system/ && sudo systemctl enable --now {output.name}")


@click.command()
@run.console
@options.store
def link(web: str | None, web_cert: Path | None, **shared: Any) -> None:
    """Print the link that signs a browser in to the console of a running service."""
    from ..web import host_and_port, invitation, token_for

    if not web:
        raise click.UsageError(
            'The console is off in the settings. Add a line such as web = "0.0.0.0:8080" to '
            "config.toml, or give the service's --web or --config."
        )
    if not (path := store_path(shared["store"])).exists():
        raise InputError(f"There is no store at {path}. Give the service's --store, or start it.")
    say(invitation(*host_and_port(web), bool(web_cert), token_for(path)))
