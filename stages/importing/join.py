"""Reading one video's files into one stream of rows."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from schemas import limits
from schemas.errors import RmotError
from schemas.facts import Facts
from schemas.provenance import Source
from schemas.tables import BOX
from stages.common.boxes import Array
from stages.common.progress import log
from stages.common.tables.spool import Chunks, Spool, distinct, labels_in
from stages.datasets.box_text import KITTI, MOT, XYXY, box_chunks, check_ids, repeated_row
from stages.datasets.sentence_folders import sentence_in
from stages.importing.coco import coco_chunks
from stages.importing.settings import ImportSettings

_LAYOUTS = {"mot": MOT, "refer-kitti": MOT, "kitti": KITTI, "xyxy": XYXY}


def read_joined(
    labels: dict[Path, str | None], settings: ImportSettings, source: Source
) -> tuple[Chunks, Facts]:
    """The boxes of the files that are the keys of `labels`, and their facts."""
    joined, used, queries = Spool(), np.empty(0, np.int64), []
    for file, label in labels.items():
        boxes = _read(file, label, settings, source)
        if settings.kind == "detections":
            parts = [boxes]
        elif settings.kind == "tracks":
            parts = _tracks(file, boxes)
        else:
            queries.append(sentence_in(file.absolute().parent))
            parts = [_answer(queries[-1], file, boxes)]
        for part in parts:
            ids = distinct(part(), "track_id")
            # Tracks that share an id with an earlier part's move past all of those.
            clash = settings.kind == "tracks" and np.isin(ids, used).any()
            shift = used.max() + 1 - ids.min() if clash else 0
            used = np.union1d(used, ids + shift)
            for chunk in _renumbered(part, shift):
                joined.add(chunk)
        if joined.rows > limits.ROWS:
            raise RmotError(f"The files hold over {limits.ROWS:,} boxes. Import them in parts.")
    if len(set(queries)) < len(queries):
        raise RmotError("Two files answer one sentence. Import one method's results at a time.")
    facts = Facts(queries=queries) if queries else Facts()
    return partial(_renumbered, joined.chunks, int(0 in used)), facts


def _read(file: Path, label: str | None, settings: ImportSettings, source: Source) -> Chunks:
    if settings.format == "coco":
        tables = coco_chunks(file, settings.first_frame, source)
    else:
        tables = box_chunks(file, _LAYOUTS[settings.format], settings.first_frame)
    boxes, lowest, highest = Spool(), np.inf, -np.inf
    for table in tables:
        scores = table["score"].to_numpy()
        lowest, highest = scores.min(initial=lowest), scores.max(initial=highest)
        table = table.select(["frame", *BOX, "score", "label", "track_id", "line"])
        labels = table["label"].combine_chunks().fill_null(pa.scalar(label, pa.string()))
        table = _with(table, "label", labels)
        boxes.add(table.filter(pc.not_equal(table["label"], "DontCare").fill_null(True)))
    if lowest == highest == -1:  # MOT text's way to give no score.
        return lambda: (_with(chunk, "score", np.ones(len(chunk))) for chunk in boxes.chunks())
    if lowest < 0 or highest > 1:
        log.warning("%s has scores outside 0 to 1, the range that `rmot track` expects.", file)
    return boxes.chunks


def _identified(file: Path, boxes: Chunks) -> Chunks:
    """The boxes that belong to a track. Trackers give -1 to those they have not confirmed."""

    def tracks() -> Iterator[pa.Table]:
        return (chunk.filter(chunk["track_id"].to_numpy() >= 0) for chunk in boxes())

    every, kept = sum(map(len, boxes())), sum(map(len, tracks()))
    if every and not kept:
        raise RmotError(f"{file} has no track ids. Import it --as detections, then `rmot track`.")
    if kept < every:
        log.info("Left out %s boxes of %s that have no id.", f"{every - kept:,}", file)
    return tracks


def _tracks(file: Path, boxes: Chunks) -> list[Chunks]:
    """The file's tracks: in one part, or in one for each class if each has its own ids."""
    tracks = _identified(file, boxes)
    if all(repeated_row(chunk) is None for chunk in tracks()):
        return [tracks]
    names = sorted({name or "" for name in labels_in(tracks())})
    classes = Spool()
    for chunk in tracks():
        classes.add(chunk, pc.index_in(chunk["label"].fill_null(""), pa.array(names)).to_numpy())
    parts: list[Chunks] = [partial(classes.chunks, number) for number in range(len(names))]
    for part in parts:
        check_ids(file, part())
    return parts


def _answer(text: str, file: Path, boxes: Chunks) -> Chunks:
    def answering(table: pa.Table) -> pa.Table:
        for name, value in {"query": text, "relevance": 1.0, "match": True}.items():
            table = table.append_column(name, pa.repeat(value, len(table)))
        return table

    tracks = _identified(file, boxes)
    check_ids(file, tracks())
    return lambda: map(answering, tracks())


def _renumbered(tracks: Chunks, shift: int) -> Iterator[pa.Table]:
    return (_with(chunk, "track_id", chunk["track_id"].to_numpy() + shift) for chunk in tracks())


def _with(table: pa.Table, name: str, values: Array | pa.Array) -> pa.Table:
    return table.set_column(table.schema.get_field_index(name), name, [values])
