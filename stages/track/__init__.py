"""Track: give the boxes of each object one id."""

import pkgutil
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from schemas.artifact import Artifact
from schemas.errors import UsageError
from schemas.hashing import hash_file
from schemas.job import Job
from schemas.provenance import ModelRef
from stages.common.threads import blas_alone
from stages.description.naming import is_named_by_looks, name_tracks, naming_models
from stages.intervals.site_rules import rules_of, with_site_rules
from stages.models.embedder import embedding_space
from stages.site import site_as_drawn
from stages.tables.spool import Chunks, Spool
from stages.track.refit import Refit
from stages.track.settings import OFFLINE_WEIGHTS, TrackSettings

__all__ = ["TRACKERS", "TrackSettings", "check_tracker", "track"]

VERSION = 16
TRACKERS = {
    "offline": "stages.track.flat:offline",
    "neuralsort": "stages.track.flat:neuralsort",
    "bytetrack": "stages.track.flat:bytetrack",
    "ocsort": "stages.track.flat:ocsort",
    "deepsort": "stages.track.flat:deepsort",
    "lasting": "stages.track.spatial.lasting:track_lasting",
    "ego3dt": "stages.track.spatial.ego3dt:ego3dt",
    "ego3dt-no-memory": "stages.track.spatial.ego3dt:no_memory",
    "ego3dt-full-memory": "stages.track.spatial.ego3dt:full_memory",
}
"""Each is called with the artifact, the cache's folder and the settings. It yields tables in order
of frame, with the artifact's columns, `track_id` and `interpolated`."""
DEFAULTS = {"detections": "offline", "masks": "offline", "lifted": "lasting"}
_OFFLINE, _BY_LOOKS = ("offline", "lasting"), ("neuralsort", "deepsort", "lasting")
"""The trackers that use the shipped offline weights, and those that compare looks by default."""


@blas_alone()
def track(boxes: Path, output: Path, settings: TrackSettings = TrackSettings()) -> Path:
    """Link detections, masks or lifted boxes into tracks, each with one label.

    The output keeps the input's columns, and adds `track_id`, `interpolated` and `name`.
    """
    parent = Artifact.open(boxes, *DEFAULTS)
    name = settings.tracker or DEFAULTS[parent.kind]
    check_tracker(name)
    if name == "offline" and any(
        (settings.appearance, settings.exit_decision, settings.velocity_cost)
    ):
        raise UsageError("That switch is for the online trackers. Add --tracker neuralsort.")
    embedder = embedding_space(settings.embedder).ref.name
    settings = replace(settings, tracker=name, embedder=embedder)
    refit = settings.refit and Refit.open(settings.refit)
    site = site_as_drawn(parent)
    rules = rules_of(site, parent.source)
    models = [*_models(parent, settings), *filter(None, [rules])]
    job = Job("track", VERSION, "tracks", output, settings, parent=parent, models=models)
    if job.is_done():
        return output
    if not parent.rows:
        types = {"track_id": pa.int64(), "interpolated": pa.bool_(), "name": pa.string()}
        columns = {name: pa.array([], kind) for name, kind in types.items()}
        return job.write(pa.table({c: parent.read()[c] for c in parent.schema.names} | columns))
    folder = parent.cache_folder(output)
    tables = pkgutil.resolve_name(TRACKERS[name])(parent, folder, settings)
    chunks: Chunks = Spool(tables, output.parent).chunks
    chunks = with_site_rules(chunks, site, parent.source) if rules else chunks
    named = name_tracks(parent, chunks, folder, embedder)()
    return job.write((refit.redraw(table, parent.source) for table in named) if refit else named)


def check_tracker(name: str | None) -> None:
    """Refuse a name that is not in `TRACKERS`. None stands for the default."""
    if name not in (None, *TRACKERS):
        raise UsageError(f"There is no tracker {name}. Choose from {', '.join(TRACKERS)}.")


def _models(parent: Artifact, settings: TrackSettings) -> list[ModelRef]:
    """The weights that decide the result."""
    files = {"rmot/offline-tracker": OFFLINE_WEIGHTS} if settings.tracker in _OFFLINE else {}
    if file := settings.filter_file:
        if not file.is_file():
            raise UsageError(
                f"There is no filter {file}. Give vanilla, neural or a trained filter's file."
            )
        files[file.name] = file
    if settings.refit:
        files["refit"] = settings.refit
    models = naming_models(parent.source, settings.embedder) if is_named_by_looks(parent) else []
    by_looks = settings.tracker in _BY_LOOKS if settings.appearance is None else settings.appearance
    if by_looks and parent.source.hash:
        models = models or [embedding_space(settings.embedder).ref]
    return [*models, *(ModelRef(name, hash_file(file)) for name, file in files.items())]
