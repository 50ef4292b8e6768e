"""What a folder of runs keeps of a video, read as if it were one artifact."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from schemas.artifact import Artifact
from schemas.errors import RmotError
from schemas.hashing import hash_value
from schemas.record import Answer, Record
from schemas.tables import SCHEMAS
from stages.cameras import Camera, Part, cameras_of, say_notes
from stages.common.boxes import Array, groups
from stages.common.progress import log
from stages.description.logits import with_found
from stages.intervals.site_rules import rules_of, with_site_rules
from stages.second_look.sightings import Sightings
from stages.site import Line, Site

_SCORES = pa.schema([field for field in SCHEMAS["scores"] if field.name != "relevance"])


@dataclass(frozen=True)
class Derived(Artifact):
    """Rows that are worked out from an artifact's, each time that they are read."""

    read_rows: Callable[[], Iterable[pa.Table]]

    @classmethod
    def of(cls, artifact: Artifact, rows: Any, recipe: object, **changes: Any) -> "Derived":
        own = {name: getattr(artifact, name) for name in ("path", "provenance", "schema", "rows")}
        derivation = hash_value([recipe, artifact.derivation or None])
        return cls(**own | changes, read_rows=rows, derivation=derivation)

    def chunks(self, columns: Sequence[str] | None = None, rows: int = 0) -> Iterator[pa.Table]:
        return (chunk.select(columns or self.schema.names) for chunk in self.read_rows())


def with_second_looks(tracks: Artifact) -> Derived:
    """A video's tracks, and those that second looks found."""
    found = [sighting.boxes for sighting in Sightings(tracks, tracks.path.parent).read().values()]
    boxes, schema = pa.concat_tables(found).sort_by("frame") if found else None, SCHEMAS["tracks"]

    def rows() -> Iterator[pa.Table]:
        return with_found(tracks.chunks(schema.names), boxes)

    return Derived.of(tracks, rows, sum(map(len, found)), schema=schema)


def answered(tracks: Artifact, answers: Sequence[Answer]) -> Derived:
    """Scores, without `relevance`, for some of a video's kept answers. They obey corrections."""
    every, spells = with_second_looks(tracks), [_spells(answer) for answer in answers]

    def scored(chunk: pa.Table) -> pa.Table:
        frames, parts = chunk["frame"].to_numpy(), [_SCORES.empty_table()]
        for track, rows in groups(chunk["track_id"].to_numpy()).items():
            for answer, own in zip(answers, spells, strict=True):
                if track in own:
                    match = pa.array(own[track].searchsorted(frames[rows], "right") % 2 > 0)
                    columns = [*chunk.take(rows).columns, pa.repeat(answer.sentence, len(rows))]
                    parts.append(pa.table([*columns, match], schema=_SCORES))
        return pa.concat_tables(parts).sort_by("frame")

    facts = tracks.facts | {"queries": [str(answer.sentence) for answer in answers]}
    provenance = replace(tracks.provenance, kind="scores", facts=facts)
    recipe = facts["queries"], [{i: ends.tolist() for i, ends in own.items()} for own in spells]
    return Derived.of(
        every, lambda: map(scored, every.chunks()), recipe, provenance=provenance, schema=_SCORES
    )


def _spells(answer: Answer) -> dict[int, Array]:
    """For each track, the frames at which it begins to match and stops, in turn."""
    ends = (row.get("spells") or [[row["first_frame"], row["last_frame"]]] for row in answer.rows)
    return {
        row["track"]: np.ravel([(spell[0], spell[1] + 1) for spell in own])
        for row, own in zip(answer.rows, ends, strict=True)
    }


def _asked(artifact: Artifact, sentences: Sequence[str]) -> Derived:
    """The answers to some sentences: of scores, or those that are kept beside tracks."""
    is_scores = "query" in artifact.schema.names
    kept = Record.read(artifact.path.parent).answers
    for sentence in sentences:
        if sentence not in (artifact.facts.get("queries", ()) if is_scores else kept):
            where = artifact.path if is_scores else artifact.path.parent
            raise RmotError(f'{where} was not asked "{sentence}". Ask it with `rmot run`.')
        if not is_scores and kept[sentence].status == "not judged":
            log.warning('"%s" was not judged in %s.', sentence, artifact.path.parent)
    if not is_scores:
        return answered(artifact, [kept[sentence] for sentence in sentences])
    provenance = replace(artifact.provenance, facts=artifact.facts | {"queries": [*sentences]})

    def rows() -> Iterator[pa.Table]:
        return (chunk.filter(pc.field("query").isin(sentences)) for chunk in artifact.chunks())

    return Derived.of(artifact, rows, sentences, provenance=provenance)


def surveyed(
    input: Path, site: Site | None, lines: Sequence[Line] = (), sentences: Sequence[str] = ()
) -> list[Camera]:
    """`cameras_of`, with the answers to any `sentences` in place of tracks, and with site rules."""

    def prepared(part: Part) -> Part:
        artifact = _asked(part.artifact, sentences) if sentences else part.artifact
        models = [model for step in artifact.provenance.steps for model in step.models]
        # `track` has applied the rules, unless the boxes were imported or the site is another.
        if (rules := rules_of(part.site, artifact.source)) and rules not in models:
            rows = with_site_rules(partial(artifact.chunks, None), part.site, artifact.source)
            artifact = Derived.of(artifact, rows, rules.revision)
        return replace(part, artifact=artifact)

    say_notes(cameras := cameras_of(input, site, lines))
    return [replace(camera, parts=[*map(prepared, camera.parts)]) for camera in cameras]
