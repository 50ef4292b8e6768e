"""The `rmot` program: its commands, and how a failure becomes one line and an exit code."""

import atexit
import gc
import io
import logging
import os
import sys
from typing import Annotated

import typer

from rmot_cli.commands import asking, cache, correcting, count, evaluate, show, stages, train, watch
from rmot_cli.terminal import MessageHandler, bar, say
from schemas.errors import UsageError, explain, is_interruption
from stages.common.progress import log, show_progress_on

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
for command in (
    *(asking.run, stages.detect, stages.segment, stages.lift, stages.track, stages.describe),
    *(asking.refer, stages.calibrate, evaluate.evaluate, stages.import_, stages.export),
    *(stages.render, stages.site, stages.events, count.count, count.measure),
    *(watch.watch, asking.search, show.show),
    *(correcting.review, correcting.correct, correcting.follow, asking.forget, cache.cache),
):
    app.command(command.__name__.rstrip("_"))(command)
app.add_typer(train.app, name="train")


@app.callback()
def start(
    traceback: Annotated[bool, typer.Option("--traceback", help="Show errors in full.")] = False,
) -> None:
    """Follow every object that a sentence means through a video, in the image and in 3D."""
    log.handlers, log.propagate = [MessageHandler()], False
    log.setLevel(logging.DEBUG if traceback else logging.INFO)
    show_progress_on(bar)


def main() -> None:
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")  # Idle threads spin 2^16 cycles.
    atexit.register(gc.freeze)  # Or Python takes a quarter of a second to look for garbage.
    if isinstance(sys.stdout, io.TextIOWrapper):  # Its encoding may lack a sentence's characters.
        sys.stdout.reconfigure(errors="replace")
    try:
        app(prog_name="rmot")
    except Exception as error:
        if is_interruption(error):
            sys.exit(130)
        if logging.getLogger("rmot").level == logging.DEBUG:
            raise
        say(f"rmot: {explain(error)}")
        sys.exit(2 if isinstance(error, UsageError) else 1)
