"""The classes of traffic surveys. COCO has no van or pickup, so a track's views decide on those."""

from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import numpy as np

from schemas.artifact import Artifact
from schemas.errors import RmotError
from stages.common.boxes import Array, groups
from stages.description.description import (
    DESCRIBED,
    EMBEDDING,
    embedder_of,
    recorded_space,
    unpack_embeddings,
)
from stages.description.logits import referred_tracks
from stages.description.naming import trust_in
from stages.kinds import kind_of, kinds
from stages.media.base import warn_once
from stages.models.vocabulary import photo_of

CLASSES = ("car", "van", "pickup", "lorry", "bus", "motorcycle", "bicycle", "pedestrian")
_KINDS = {
    "van": "van",
    "pickup truck": "pickup",
    "truck": "lorry",
    "person": "pedestrian",
    **{name: name for name in ("car", "bus", "motorcycle", "bicycle")},
}
"""A label has the class of the first of these kinds that it is a sort of."""
_LOOKS = {
    "car": ("car", "sedan", "hatchback", "station wagon", "suv", "minivan", "jeep", "microcar"),
    "van": ("van", "delivery van", "camper van"),
    "pickup": ("pickup truck",),
    "lorry": ("truck", "box truck", "semi-truck", "tanker", "flatbed truck", "dump truck"),
}
"""The kinds whose captions stand for each class that views can give. The best fit counts."""
_LABEL_LOGIT = 0.5
"""The log-odds in favour of the detector's own class. They settle small, blurred vehicles."""


class Classifier:
    def __init__(self) -> None:
        self._logits: dict[Path, dict[int, Array]] = {}

    def class_of(self, label: str | None, tracks: Iterable[tuple[Artifact, int]]) -> str:
        """Of an object with this label, made of some artifacts' tracks. It may be "other"."""
        kind, tracks = kind_of(label), list(tracks)
        name = next((own for sort, own in _KINDS.items() if sort in kind.ancestors), "other")
        edits = (e for a, track in tracks for e in a.facts.get("edits", ()) if e["track"] == track)
        if kind.name not in ("car", "truck") or any("former" in edit for edit in edits):
            return name  # A finer label stands, and so does one that a person gave.
        logits = _LABEL_LOGIT * (np.array([*_LOOKS]) == name)
        for artifact, track in tracks:
            if artifact.path not in self._logits:
                self._logits[artifact.path] = _class_logits(artifact)
            logits += self._logits[artifact.path].get(track, 0)
        return [*_LOOKS][logits.argmax()]


def _class_logits(artifact: Artifact) -> dict[int, Array]:
    """For each track, a logit for each of `_LOOKS`. They shrink with the size of its best view."""
    try:
        described = Artifact.open(artifact.path.with_name(DESCRIBED), "described")
        is_tracks = artifact.provenance.steps[-1].stage != "refer"
        tracks = artifact if is_tracks else referred_tracks(artifact)
        if not (referred_tracks(described).path.samefile(tracks.path) and embedder_of(described)):
            raise RmotError
    except RmotError:
        warn_once(
            f"Vans and pickups are told from cars by their pictures. Write {DESCRIBED} beside the "
            "tracks, with `rmot describe`."
        )
        return {}
    space = recorded_space(embedder_of(described))
    sums = defaultdict[int, Array](partial(np.zeros, space.width))
    clearest = defaultdict[int, float](float)
    for views in described.sidecar_chunks("views", 1024):
        views = views.filter(views[EMBEDDING].is_valid())
        trust = trust_in(views)
        embeddings = unpack_embeddings(views[EMBEDDING], space.width)
        for track, rows in groups(views["track_id"].to_numpy()).items():
            sums[track] += trust[rows] @ embeddings[rows]
            clearest[track] = max(clearest[track], trust[rows].max())
    captions = [
        space.embed_captions([photo_of(kinds()[name].caption) for name in names])
        for names in _LOOKS.values()
    ]
    return {
        track: np.array([(own @ total).max() for own in captions])
        * (space.scale * clearest[track] / np.linalg.norm(total))
        for track, total in sums.items()
    }
