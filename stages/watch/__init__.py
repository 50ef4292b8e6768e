"""Watch: keep asking sentences of folders that grow, and of cameras, and alert on each match."""

import os
import re
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from filelock import FileLock, Timeout

from schemas.errors import RmotError, UsageError
from schemas.files import CACHE_FOLDER
from stages.addresses import Address, is_address, variable_of
from stages.archive.index import check_index
from stages.common.progress import log
from stages.judge.intervals import OPERATORS, TIME_LINKS
from stages.language import tree, walk
from stages.language.parsers import Questions
from stages.refer import ReferSettings
from stages.site import Site, sites_of_videos
from stages.watch.alerts import ALERTS
from stages.watch.delivery import Courier, file_sink, program_sink, webhook_sink
from stages.watch.folder import Folder
from stages.watch.journal import Journal
from stages.watch.recorder import Recorder
from stages.watch.settings import WatchSettings
from stages.watch.watcher import Watcher

__all__ = ["WatchSettings", "watch"]

FOOTAGE = "footage"
_SEGMENT, _TIMED_SEGMENT = 2.0, 20.0
"""Seconds: for a sentence about a moment, and at least for one about a duration or an order."""
_SLOW_MOTIONS = ("loitering", "unattended", "left behind", "returning", "stopping")
_SLOW_LINKS = (*TIME_LINKS, "leaving behind", "left by", "meeting", "following")


def watch(given: Sequence[str], runs: Path, settings: WatchSettings) -> None:
    """Each of `given` is a folder, or a camera as `[NAME=]rtsp://...` or `[NAME=]env:VARIABLE`."""
    sources = [_source(text, runs, settings) for text in given]
    names = [source.source for source in sources]
    if not names or len({*names}) < len(names):
        raise UsageError("Give each folder or camera once, and each camera its own name.")
    if runs.is_file():
        raise UsageError(f"{runs} is a file. Give -o a folder.")
    check_index(runs)
    sinks = {"file": file_sink(runs / f"{ALERTS}.jsonl")}
    if settings.exec:
        secrets = [variable_of(text) for text in (*given, settings.webhook or "")]
        environment = {name: value for name, value in os.environ.items() if name not in secrets}
        environment["RMOT_RUNS"] = str(runs.absolute())
        sinks["program"] = program_sink(settings.exec, environment)
    if settings.webhook:
        sinks["webhook"] = webhook_sink(Address.parse(settings.webhook, ("https", "http")))
    with ExitStack() as held:
        for name in names:
            try:
                held.enter_context(FileLock(runs / CACHE_FOLDER / f"{name}.lock", blocking=False))
            except Timeout:
                raise RmotError(f"Another rmot watches the same, into {runs}. End it.") from None
        held.callback((journal := Journal(runs)).close)
        (runs / f"{ALERTS}.jsonl").touch()
        couriers = [Courier(journal, names, *entry) for entry in sinks.items()]
        held.callback((watcher := Watcher(sources, runs, settings, journal, couriers)).end)
        watcher.run()


def _source(text: str, runs: Path, settings: WatchSettings) -> Folder | Recorder:
    if not is_address(text):
        if not Path(text).is_dir():
            shown = "That" if re.search("[@:]", text[2:]) else text  # It may be a mistyped URL.
            raise RmotError(f"{shown} is no folder. Give one, or a camera's rtsp:// URL.")
        return Folder(Path(text), runs)
    if settings.once:
        raise UsageError("A camera's stream has no end. Leave out --once, or give a folder.")
    address, footage = Address.parse(text, ("rtsp", "rtsps")), runs / FOOTAGE
    (site,) = sites_of_videos([footage / address.name], [footage], settings.run.site).values()
    seconds = settings.segment or segment_for(settings.run.refer, site or Site())
    if seconds > _SEGMENT and not settings.segment:
        log.info("A sentence takes time, so alerts of %s may be %g s late.", address.name, seconds)
    return Recorder(address, footage, seconds)


def segment_for(asking: ReferSettings, site: Site) -> float:
    """Segments overlap by half of this, so any duration that is asked about is whole in one."""
    seconds = _SEGMENT
    for query in Questions(asking.queries, asking.parser).read(site):
        for node in walk(query):
            how, link = getattr(node, "how", None), getattr(node, "link", None)
            if isinstance(node, OPERATORS) or how in _SLOW_MOTIONS or link in _SLOW_LINKS:
                least = node.least if isinstance(node, tree.For) else 20 * (how == "loitering")
                seconds = max(seconds, _TIMED_SEGMENT, 2.5 * (least or 0))
    return min(seconds, 3600)
