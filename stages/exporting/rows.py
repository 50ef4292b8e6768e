"""Which of an artifact's rows are exported."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from schemas.artifact import Artifact
from schemas.errors import RmotError, UsageError
from schemas.tables import BOX, SCHEMAS
from stages.datasets.base import wording


def sentences(artifact: Artifact, query: str | None) -> list[str]:
    """The sentences that were asked, or the one of them that is `query`."""
    asked = artifact.facts.get("queries", []) if "query" in artifact.schema.names else []
    if query is None:
        return asked
    found = [query] if query in asked else [q for q in asked if wording(q) == wording(query)]
    if not found:
        raise UsageError(f'{artifact.path} was not asked "{query}". See `rmot show` for what was.')
    return found[:1]


def boxes(artifact: Artifact, query: str | None, *extra: str) -> Iterator[pa.Table]:
    """The boxes in chunks, for a format with no sentences. Of scores, one sentence's matches."""
    if artifact.kind not in SCHEMAS:
        raise RmotError(f"{artifact.path} holds {artifact.kind}, not boxes. Use --format csv.")
    asked = sentences(artifact, query)
    if len(asked) > 1:
        raise UsageError(
            f"{artifact.path} answers {len(asked)} sentences, and this format holds one. "
            "Choose one with -q, or use --format refer-kitti or csv."
        )
    wanted = ("frame", *BOX, "score", "label", "track_id", "query", "match", *extra)
    for chunk in artifact.chunks([name for name in wanted if name in artifact.schema.names]):
        if "match" in chunk.column_names:
            chunk = chunk.filter(chunk["match"])
        yield chunk.filter(pc.field("query") == asked[0]) if asked else chunk
