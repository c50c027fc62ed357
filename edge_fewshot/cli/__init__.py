"""The `edge-fewshot` command: arguments, printing and exit codes.

Commands import what is heavy only when they run, so that help and mistakes answer at once.
"""

import atexit
import gc
import os
import sys
from typing import Any

import click

from ..errors import EdgeFewshotError
from . import catalogue, classes, devices, evaluate, history, models, photos, run
from .printing import harmless, set_up_output


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return super().get_command(ctx, {"enroll": "enrol"}.get(cmd_name, cmd_name))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            raise click.UsageError(harmless(error.format_message()), error.ctx) from error
        except EdgeFewshotError as error:
            raise click.ClickException(harmless(str(error))) from error
        except MemoryError as error:
            raise click.ClickException(
                "Out of memory. Close other programs and try again."
            ) from error
        except BrokenPipeError:
            raise
        except OSError as error:
            place = f"{harmless(str(error.filename))}: " if error.filename else ""
            raise click.ClickException(
                f"{place}{error.strerror or error}. Check the path, its rights and the free space."
            ) from error


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    commands=[
        run.demo,
        run.run,
        photos.enrol,
        photos.classify,
        photos.correct,
        run.review,
        catalogue.import_catalogue,
        catalogue.list_classes,
        classes.rename,
        classes.join,
        classes.forget,
        history.history,
        classes.changes,
        evaluate.evaluate,
        devices.backup,
        devices.restore,
        devices.merge,
        devices.doctor,
        devices.service,
        devices.link,
        models.models,
        models.switch,
        models.export,
    ],
)
@click.version_option(package_name="edge-fewshot")
def command() -> None:
    """Show a camera something, press a key, and it knows it from then on.

    Start with 'edge-fewshot demo', which needs no camera.
    """


def main() -> None:
    # The matrices are small, and BLAS threads are many times slower when a core is busy.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Or Python ends by searching all that was imported for garbage, which takes a tenth of a start.
    atexit.register(gc.freeze)
    set_up_output()
    command.main(sys.argv[1:], "edge-fewshot")
