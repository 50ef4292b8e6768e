"""The `rmot` program: its commands, and how a failure becomes one line and an exit code."""

import io
import logging
import sys
from typing import Annotated

import typer

from rmot_cli.commands import (
    cache,
    calibrate,
    count,
    describe,
    detect,
    evaluate,
    events,
    export,
    forget,
    import_,
    lift,
    refer,
    render,
    run,
    search,
    segment,
    show,
    site,
    track,
    train,
)
from schemas.errors import UsageError, explain

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
for command in (
    run.run,
    detect.detect,
    segment.segment,
    lift.lift,
    track.track,
    describe.describe,
    refer.refer,
    calibrate.calibrate,
    evaluate.evaluate,
    import_.import_,
    export.export,
    render.render,
    site.site,
    events.events,
    count.count,
    search.search,
    show.show,
    forget.forget,
    cache.cache,
):
    app.command(command.__name__.rstrip("_"))(command)
app.add_typer(train.app, name="train")


@app.callback()
def start(
    traceback: Annotated[bool, typer.Option("--traceback", help="Show errors in full.")] = False,
) -> None:
    """Follow every object that a sentence means through a video, in the image and in 3D."""
    from rmot_cli.terminal import MessageHandler, bar
    from stages.common.progress import log, show_progress_on

    log.handlers, log.propagate = [MessageHandler()], False
    log.setLevel(logging.DEBUG if traceback else logging.INFO)
    show_progress_on(bar)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # Its encoding may lack a sentence's characters.
        sys.stdout.reconfigure(errors="replace")
    try:
        app(prog_name="rmot")
    except Exception as error:
        if logging.getLogger("rmot").level == logging.DEBUG:
            raise
        from rmot_cli.terminal import say

        say(f"rmot: {explain(error)}")
        sys.exit(2 if isinstance(error, UsageError) else 1)
