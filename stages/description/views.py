"""Choosing the boxes whose pictures describe each track, and embedding those pictures."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from hashlib import blake2b
from pathlib import Path

import numpy as np
import pyarrow as pa

from schemas.facts import Facts, FrameRange
from schemas.provenance import Source
from schemas.tables import BOX, CROP
from stages.common.boxes import (
    Array,
    areas,
    at_edge,
    box_columns,
    boxes_of,
    groups,
    hidden_shares,
    sizes,
)
from stages.common.cache import Cache
from stages.description.description import Description
from stages.description.snapshots import INTERVAL, open_jpeg, overview_frames, regions_around
from stages.media import video_of
from stages.models.device import batch_size
from stages.models.embedder import EmbeddingSpace
from stages.models.encoders import cache_key, cached_rows
from stages.tables.spool import Chunks

REGION = tuple(f"crop_{name}" for name in BOX)
"""The columns that say which part of the frame a view's picture shows."""
_KEPT, _EMBEDDED = (150, 2.5), (24, 2.5)
"""How many views of a video are kept, and embedded: a base count, and more for each second."""
_STILLS = 9, 0.1
"""How many whole frames a video may keep, and how many more for each second."""
_MOST_EMBEDDED = 4
"""Views of one track."""
MARGIN = 0.06
"""Of a box's size, embedded on each side of it: it shows what a thing does and holds."""
_CLEAR_PIXELS = 128
"""A track whose clearest box has a longer side than this earns no more views for it."""
PICTURES_AT_ONCE = 512
_BRIEF_SECONDS = 1.0
"""The video is not opened again for a shorter track that `detect` kept no picture of."""


def choose_views(source: Source, chunks: Chunks) -> pa.Table:
    """The clearest box in each of some parts of each track's life, by track and then time.

    The columns are `track_id`, `frame`, the box, `REGION`, `clarity`, and `best` for the few views
    that are worth embedding whatever the sentence.
    """
    found = pa.concat_tables(map(_clearest, _candidates(source, chunks)))
    found = _clearest(found).sort_by([("track_id", "ascending"), ("frame", "ascending")])
    frames = found["frame"].to_numpy()
    seconds = np.ptp(frames) / source.rate if len(found) else 0
    found = found.drop_columns("slot").filter(_of_use(found, source.rate)).drop_columns("snapped")
    found = found.take(spread(found, _KEPT[0] + _KEPT[1] * seconds, np.inf))
    best = spread(found, _EMBEDDED[0] + _EMBEDDED[1] * seconds, _MOST_EMBEDDED)
    return found.append_column("best", pa.array(np.isin(np.arange(len(found)), best)))


def still_frames(source: Source, facts: Facts, views: pa.Table) -> Array:
    """Some frames that `detect` kept whole: its overview, and some of those that have views."""
    frames = np.unique(views["frame"].to_numpy())
    if source.hash is None:
        return frames
    if len(frames):
        count = _STILLS[0] + _STILLS[1] * np.ptp(frames) / source.rate
        slots = (frames - frames[0]) * count // (np.ptp(frames) + 1)
        frames = frames[np.unique(slots, return_index=True)[1]]
    everything = FrameRange(start=0, stop=source.frame_count or 1, step=1)
    overview = overview_frames(facts.get("frames", everything))
    return np.union1d(frames, overview[_have_images(source)(overview)])


def _have_images(source: Source) -> Callable[[Array], Array]:
    """A function that tells which frames have an image. Only a folder of frames can have gaps."""
    if source.hash and source.path and source.path.is_dir():
        return partial(np.isin, test_elements=video_of(source).numbers)
    return lambda frames: np.full(len(frames), source.hash is not None)


def regions_of(views: pa.Table) -> Array:
    return np.column_stack([views[name].to_numpy() for name in REGION])


def inner_boxes(views: pa.Table, margin: float = 0) -> Array:
    """Each view's box, grown by a share of its size, in shares of the view's picture."""
    regions, boxes = regions_of(views), boxes_of(views)
    boxes = boxes + margin * np.tile(sizes(boxes), 2) * [-1, -1, 1, 1]
    return ((boxes - np.tile(regions[:, :2], 2)) / np.tile(sizes(regions).clip(1), 2)).clip(0, 1)


def embed_views(
    space: EmbeddingSpace,
    folder: Path,
    views: pa.Table,
    jpegs: Sequence[bytes],
    margin: float = MARGIN,
) -> Array:
    """The (n, width) unit embeddings of views, cached in `folder`; zeros for no picture."""
    boxes = inner_boxes(views, margin).round(2)
    rows = [n for n, jpeg in enumerate(jpegs) if jpeg and areas(boxes[n])]
    items = [(blake2b(jpegs[n] + boxes[n].tobytes(), digest_size=16).digest(), n) for n in rows]

    def embed(batch: list[int]) -> Array:
        images = ((open_jpeg(jpegs[n]), boxes[n]) for n in batch)
        squares = [space.square(i, (box * np.tile(i.size, 2)).tolist()) for i, box in images]
        return space.embed_images(squares).astype(np.float16)

    store = Cache(folder, "embeddings", [cache_key(space.ref), space.side])
    joined = cached_rows(
        store, items, embed, lambda: batch_size(2**25, on_cpu=16), "Looking at objects"
    )
    embeddings = np.zeros((len(jpegs), space.width), np.float32)
    embeddings[rows] = np.frombuffer(joined, np.float16).reshape(-1, space.width)
    return embeddings


def embed_stored_views(
    space: EmbeddingSpace, description: Description, rows: Array, margin: float = MARGIN
) -> Array:
    """Embed some of a description's views from their pictures, in any space."""
    embeddings = np.zeros((len(rows), space.width), np.float32)
    for start in range(0, len(rows), PICTURES_AT_ONCE):
        part = slice(start, start + PICTURES_AT_ONCE)
        views, jpegs = description.views.take(rows[part]), description.jpegs(rows[part])
        embeddings[part] = embed_views(space, description.folder, views, jpegs, margin)
    return embeddings


def _candidates(source: Source, chunks: Chunks) -> Iterator[pa.Table]:
    """The boxes that were seen, in frames that have an image, each with its clarity."""
    size, have_images = np.array([source.width or 0, source.height or 0]), _have_images(source)
    for chunk in chunks():
        frames, boxes = chunk["frame"].to_numpy(), boxes_of(chunk)
        clarity = np.sqrt(areas(boxes.clip(0, np.tile(size, 2))))
        clarity *= 1 - hidden_shares(frames, boxes)
        clarity *= np.where(at_edge(boxes, size), 0.55, 1)
        regions, snapped = regions_around(boxes, size), np.zeros(len(chunk), bool)
        shown = (areas(regions) > 0) & have_images(frames)
        if CROP.name in chunk.column_names:
            snapped = chunk[CROP.name].is_valid().to_numpy()
            crops = pa.Table.from_struct_array(chunk[CROP.name].filter(snapped))
            regions[snapped] = boxes_of(crops)
            clarity[snapped] *= crops["sharpness"].to_numpy() ** 0.5
        if "blurred" in chunk.column_names:
            clarity[chunk["blurred"].fill_null(False).to_numpy()] *= 0.1
        if "interpolated" in chunk.column_names:
            shown &= ~chunk["interpolated"].to_numpy()
        slots = np.where(snapped, -1 - frames, frames // max(INTERVAL * source.rate, 1))
        columns = {"track_id": chunk["track_id"], "frame": frames, **box_columns(boxes)}
        columns |= dict(zip(REGION, regions.T, strict=True))
        extra = {"clarity": clarity.astype(np.float32), "snapped": snapped, "slot": slots}
        yield pa.table(columns | extra).filter(shown)


def _clearest(table: pa.Table) -> pa.Table:
    """One row for each track and slot."""
    table = table.take(np.argsort(-table["clarity"].to_numpy(), kind="stable"))
    keys = table["track_id"].to_numpy(), table["slot"].to_numpy()
    order = np.lexsort(keys)
    opens = np.ones(len(order), bool)
    opens[1:] = (np.diff(keys[0][order]) != 0) | (np.diff(keys[1][order]) != 0)
    return table.take(order[opens])


def _of_use(found: pa.Table, rate: float) -> Array:
    """The pictures that `detect` kept, and for a track that has none, any."""
    snapped, frames = found["snapped"].to_numpy(), found["frame"].to_numpy()
    useful = np.ones(len(found), bool)
    for rows in groups(found["track_id"].to_numpy()).values() if snapped.any() else ():
        if snapped[rows].any() or np.ptp(frames[rows]) < _BRIEF_SECONDS * rate:
            useful[rows] = snapped[rows]
    return useful


def spread(views: pa.Table, allowed: float, most: float) -> Array:
    """Share out `allowed` views, favouring long and clear tracks, by D'Hondt's method."""
    clarity, tracks = views["clarity"].to_numpy(), groups(views["track_id"].to_numpy())
    owners, place = np.zeros((2, len(views)), np.int64)
    weights = np.zeros(len(views))
    for track, rows in enumerate(tracks.values()):
        owners[rows], place[rows] = track, np.arange(len(rows))
        weights[rows] = np.sqrt(len(rows) * min(clarity[rows].max(), _CLEAR_PIXELS))
    priority = np.where(place == 0, np.inf, weights / np.maximum(place, 1) * (place < most))
    granted = np.argsort(-priority, kind="stable")[: int(np.clip(allowed, len(tracks), len(views)))]
    quotas = np.bincount(owners[granted[priority[granted] > 0]], minlength=len(tracks))
    parts = (np.array_split(rows, n) for rows, n in zip(tracks.values(), quotas, strict=True))
    return np.array([part[clarity[part].argmax()] for own in parts for part in own], int)
