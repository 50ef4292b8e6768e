"""What second looks have found, kept beside the tracks so that no id is changed or used twice."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from schemas.artifact import Artifact
from schemas.errors import RmotError
from schemas.files import CACHE_FOLDER
from schemas.hashing import hash_file
from schemas.job import Job
from schemas.provenance import Source
from schemas.record import Record
from schemas.tables import BOX, SCHEMAS
from stages.common.cache import Cache
from stages.describe.tables import describe_boxes
from stages.description.description import Description
from stages.description.edits import edited, sources_of, uncorrected, unedited
from stages.intervals.site_rules import without_ignored
from stages.models.hub import OWL, PINNED
from stages.site import Site

SCHEMA = pa.schema([*SCHEMAS["tracks"], ("name", pa.string())])


@dataclass(frozen=True)
class Sighting:
    boxes: pa.Table
    """The new tracks' rows, in order of frame. Their `name` is the noun."""
    scores: dict[int, float]
    """The detector's score for each track that it takes for the noun, new or not."""

    def outside(self, site: Site, source: Source) -> "Sighting":
        """Without the tracks that stay in the site's ignored regions."""
        if not (site.ignore and len(self.boxes)):
            return self
        chunks = without_ignored([self.boxes].copy, site, source)
        return replace(self, boxes=pa.concat_tables(chunks()))

    def describe(self, base: Description) -> Description:
        embedder = base.space.ref.name
        own = describe_boxes(base.source, base.facts, [self.boxes].copy, base.folder, embedder)
        return replace(own, view_parts=[*own.view_parts()].copy)  # They are slow to make again.


@dataclass(frozen=True)
class _Recipe:
    boxes: str
    """The hash of the uncorrected tracks' rows, which outlasts a change to their metadata."""


class Sightings:
    """They are in `<tracks>.second-look.parquet`, in `folder` if the tracks' own is read-only."""

    def __init__(self, tracks: Artifact, folder: Path) -> None:
        self._tracks, self._folder = tracks, folder
        self._path = folder / f"{tracks.path.stem}.second-look.parquet"

    def read(self) -> dict[str, Sighting]:
        """`stored`, as a person's edits have left them."""
        edits = self._tracks.facts.get("edits", [])
        if not (stored := self.stored()) or not edits:
            return stored
        boxes, touched = pa.concat_tables(each.boxes for each in stored.values()), sources_of(edits)
        kept = (edited(boxes, edit) for edit in edits if edit["role"] == "found")
        boxes = pa.concat_tables([unedited(boxes, edits), *kept]).sort_by("frame")

        def scores(old: dict[int, float]) -> dict[int, float]:
            new = {track: score for track, score in old.items() if track not in touched}
            for edit in (e for e in edits if e["role"] != "dropped" and "former" not in e):
                if own := [old[source] for source in sources_of([edit]) if source in old]:
                    new[edit["track"]] = max(own)
            return new

        return {
            noun: Sighting(boxes.filter(pc.field("name") == noun), scores(each.scores))
            for noun, each in stored.items()
        }

    def stored(self) -> dict[str, Sighting]:
        """By noun. A noun that was looked for in vain has no boxes."""
        for path in (self._path, self._tracks.path.with_name(self._path.name)):
            with suppress(RmotError):
                stored = Artifact.open(path, "found")
                if stored.provenance.steps[-1].parameters["boxes"] == self._boxes_hash:
                    rows = stored.read().cast(SCHEMA)
                    return {
                        noun: Sighting(rows.filter(pc.field("name") == noun), dict(scores))
                        for noun, scores in stored.facts["sightings"].items()
                    }
        return self._cached_by_format_2()

    def exists(self) -> bool:
        return self._path.exists()

    def write(self, sightings: dict[str, Sighting]) -> None:
        job = Job(
            "look", 1, "found", self._path, _Recipe(self._boxes_hash), source=self._tracks.source
        )
        rows = pa.concat_tables(sighting.boxes for sighting in sightings.values()).sort_by("frame")
        job.write(rows, facts={"sightings": {n: [*s.scores.items()] for n, s in sightings.items()}})

    def last_id(self, sightings: dict[str, Sighting]) -> int:
        """Kept answers count too: this file may have been deleted since they were given."""
        answers = Record.read(self._tracks.path.parent).answers.values()
        cited = [row["track"] for answer in answers for row in answer.rows]
        cited += [edit["track"] for edit in self._tracks.facts.get("edits", ())]
        return max([0, *cited, *(track for each in sightings.values() for track in each.scores)])

    @cached_property
    def _boxes_hash(self) -> str:
        digest = hashlib.sha256(str(self._tracks.source.pixels_key).encode())
        for chunk in uncorrected(self._tracks).chunks(columns := ["frame", "track_id", *BOX]):
            digest.update(b"".join(chunk[name].to_numpy().tobytes() for name in columns))
        return digest.hexdigest()

    def _cached_by_format_2(self) -> dict[str, Sighting]:
        """Format 2 kept sightings in the cache. The next look moves them to their own file."""
        if not any((self._folder / CACHE_FOLDER).glob("sightings-*.sqlite")):
            return {}
        tracks = hash_file(uncorrected(self._tracks).path)
        cache = Cache(self._folder, "sightings", [1, tracks, PINNED[OWL]])
        tables = {key: cache.get_table(key) for key in cache.names() if key.startswith("noun ")}
        return {
            key.removeprefix("noun "): Sighting(
                table.replace_schema_metadata(), dict(json.loads(table.schema.metadata[b"scores"]))
            )
            for key, table in tables.items()
            if table is not None
        }
