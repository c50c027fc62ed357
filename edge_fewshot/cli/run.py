"""The live commands: run, review and demo."""

import tempfile
from pathlib import Path
from typing import Any

import click

from ..times import parse_bound
from . import options
from .printing import note
from .settings import Names, setting
from .validation import validate

camera = options.together(
    setting(
        "--source",
        help="A camera number, picam, a video file, an rtsp:// or http:// address, or demo. "
        "By default it finds a camera.",
    ),
    setting(
        "--resolution", type=options.RESOLUTION, help="Ask the camera for this size, like 1280x720."
    ),
    setting(
        "--rotate",
        type=click.Choice(["0", "90", "180", "270"]),
        default="0",
        help="Turn the picture clockwise.",
    ),
    setting("--mirror/--no-mirror", help="Flip the picture left to right."),
)
broker = options.together(
    setting("--mqtt", metavar="URL", help="Send events to mqtt[s]://user:password@host."),
    setting("--mqtt-ca", type=options.EXISTING_FILE, help="Trust this certificate for mqtts."),
    setting(
        "--sync", metavar="URL", help="Share the classes with other devices, through a broker."
    ),
    setting(
        "--sync-key", help="Their passphrase. Keep it in the settings file or the environment."
    ),
)
_headless = setting("--headless/--window", help="Open no window; a terminal takes the keys.")
_web = setting("--web", metavar="[HOST:]PORT", help="Serve the console and the HTTP API.")
console = options.together(
    _web,
    setting("--web-cert", type=options.EXISTING_FILE, help="Serve HTTPS with this certificate."),
)
_PIN = click.IntRange(0, 27)
_pins = options.together(
    setting("--button", type=_PIN, metavar="PIN", help="A GPIO button that enrols."),
    setting("--led", type=_PIN, metavar="PIN", help="A GPIO LED that shows the state."),
    setting("--gate", type=_PIN, metavar="PIN", help="A GPIO pin to pulse, for a sorting gate."),
    setting(
        "--gate-for",
        type=Names(),
        multiple=True,
        metavar="NAME",
        help="A name, a SKU or 'unknown' that pulses it; repeat for more. By default, any name.",
    ),
    setting(
        "--gate-delay",
        type=options.SECONDS,
        default="0",
        help="From when a thing passes the middle of the picture, or of --region, to the pulse.",
    ),
    setting(
        "--gate-pulse", type=options.SECONDS, default="0.2", show_default=True, help="Its length."
    ),
    setting("--gate-low", is_flag=True, help="Rest high and pulse low, as many relays need."),
)


@click.command()
@camera
@_headless
@options.as_json
@click.option("--realtime", is_flag=True, help="Play a video file at its own pace.")
@click.option(
    "--started",
    type=options.Parsed("when", parse_bound),
    help="When a video file began, for the history. By default, now.",
)
@setting("--name", help="This camera's name in events and the history; by default the host name.")
@click.option("--teach", is_flag=True, help="Teach the products that wait in the catalogue.")
@setting("--region", type=options.REGION, help="Watch only this part of the picture.")
@click.option("--save-video", type=options.FILE, help="Write the annotated picture to this file.")
@setting(
    "--expires",
    type=options.WHEN,
    help="Erase each class enrolled here after a span (8h) or on a date.",
)
@setting(
    "--keep-history",
    type=options.SPAN,
    help="How long the store keeps visits, at first 30d. 0 records none.",
)
@setting(
    "--keep-pictures",
    type=options.SPAN,
    help="How long the store keeps each visit's best picture. 0, as at first, erases them.",
)
@console
@setting("--web-key", type=options.EXISTING_FILE, help="Its private key, if in a file of its own.")
@setting("--no-camera", is_flag=True, help="With --web or --sync: watch nothing.")
@broker
@setting("--mqtt-name", help="This device's name there; by default from --name.")
@setting("--mqtt-commands", is_flag=True, help="Let the broker enrol what is in view.")
@setting("--webhook", metavar="URL", help="POST each event here.")
@setting("--on-event", metavar="COMMAND", help="Run this for each event, with its JSON as input.")
@setting(
    "--cooldown",
    type=options.SECONDS,
    default="0",
    help="Report a class again only once it has been away this long, like 5min.",
)
@_pins
@click.option("--service", is_flag=True, help="The output is a log: keep names and the token out.")
@setting(
    "--log-names", is_flag=True, help="Put names in that log, where 'forget' cannot reach them."
)
@options.store
@options.model
@options.strictness
@options.threads
def run(**given: Any) -> None:
    """Watch a camera, name what it sees, and enrol at the press of a key.

    \b
    Space  enrol what is in view      w  that answer is wrong     b  relearn the usual scene
    1-9    add snaps to that class    u  undo     r  redo         z  reset the totals
    t      teach the catalogue        n  skip that product        q  quit
    """
    validate(given)
    from .session import run_session

    run_session(given)


@click.command()
@click.argument("file", type=options.EXISTING_FILE)
@click.option("--web", default="0", metavar="[HOST:]PORT", help="By default, any free port.")
@click.option("--region", type=options.REGION, help="Watch only this part of the picture.")
@options.store
@options.model
@options.strictness
@options.threads
def review(file: Path, **given: Any) -> None:
    """Teach from a recording: it groups what passed, and you name the groups in a browser.

    The file is read as fast as can be. Nothing of it goes into the history.
    """
    from .session import review_session

    review_session(given | {"source": file})


@click.command()
@_headless
@options.as_json
@_web
def demo(headless: bool, as_json: bool, web: str | None) -> None:
    """Try it on a simulated camera, in a store that is thrown away."""
    from .session import run_session

    note("A simulated camera shows four products. Three get enrolled, and one stays unknown.")
    with tempfile.TemporaryDirectory(prefix="edge-fewshot-") as folder:
        given = {"source": "demo", "store": Path(folder, "demo.db"), "web": web}
        run_session(given | {"headless": headless, "as_json": as_json}, tour=True)
