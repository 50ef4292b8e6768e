"""`rmot watch`."""

import signal
from threading import Event, current_thread, main_thread
from typing import Annotated

from typer import Argument, Option

import rmot
from rmot_cli import options


def watch(
    sources: Annotated[
        list[str],
        Argument(
            metavar="FOLDER|[NAME=]rtsp://...",
            help="Folders that grow, or cameras. env:VARIABLE may stand for a URL.",
        ),
    ],
    out: options.RunsOut = None,
    query: options.Queries = None,
    queries: options.QueriesFile = None,
    once: Annotated[
        bool,
        Option("--once", help="Handle the files that are there, when they are whole, and end."),
    ] = False,
    exec: Annotated[
        str | None,
        Option(metavar="PROGRAM", help="Run this for each alert, with its JSON on standard input."),
    ] = None,
    webhook: Annotated[
        str | None, Option(metavar="URL", help="Post each alert here, as JSON.")
    ] = None,
    disk: Annotated[
        str | None,
        Option(metavar="SIZE", help="Delete the oldest recordings and results past this, as 20GB."),
    ] = None,
    segment: Annotated[
        str | None,
        Option(
            metavar="TIME", help="A camera's footage is judged this much at a time. Default: 2s."
        ),
    ] = None,
    blur: options.Blur = None,
    site: options.Site = None,
    clip_seconds: options.ClipSeconds = None,
    classes: options.Classes = None,
    model: options.Detector = None,
    verifier: options.Verifier = None,
    key_interval: options.KeyInterval = None,
    device: options.Device = None,
    force: options.Force = False,
) -> None:
    """Keep asking sentences of a folder or a camera, and write each new match to alerts.jsonl."""
    given, stop = options.keywords(locals()), Event()
    from stages.addresses import hide_from_process_list

    hide_from_process_list([*sources, webhook or ""])
    if current_thread() is main_thread() and not once:
        # As a container's first process, it would otherwise ignore the signal.
        signal.signal(signal.SIGTERM, lambda *_: stop.set())
    rmot.watch(**given, stop=stop)
