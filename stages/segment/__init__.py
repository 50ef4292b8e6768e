"""Segment: a mask from SAM for every box, or for those that match a sentence."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import groupby
from pathlib import Path

import numpy as np
import pyarrow as pa

from schemas.artifact import Artifact
from schemas.errors import UsageError
from schemas.hashing import hash_file
from schemas.job import Job
from schemas.tables import BOX, MASK
from stages.common.boxes import Array, boxes_of, groups
from stages.common.cache import Cache
from stages.common.progress import progress
from stages.media import video_of
from stages.models.hub import SAM, model_ref

VERSION = 2
CHUNK_FRAMES = 64
"""Masks are kept this many frames at a time. Each chunk starts on a key frame."""


@dataclass(frozen=True)
class SegmentSettings:
    model: str = SAM
    """A SAM in transformers' format, by name or folder, or a segment-anything checkpoint file."""
    side: int = 448
    """The longer side, in pixels, at which SAM sees a frame. It was trained on 1024.
    This is two of its attention windows, so none is spent on padding along that side."""
    key_interval: float = 0.5
    """The most seconds between the frames that SAM sees; 0 for every frame."""

    def __post_init__(self) -> None:
        if not 128 <= self.side <= 1024:
            raise UsageError(f"--side is {self.side}. Give 128 to 1024 pixels.")
        if not self.key_interval >= 0:
            raise UsageError(f"--key-interval is {self.key_interval}. Give 0 or more seconds.")


def segment(input: Path, output: Path, settings: SegmentSettings | None = None) -> Path:
    """Add a `mask` to each row of detections, tracks or scores.

    It is null where a frame has no image, and in scores for a row that does not match.
    """
    settings = settings or SegmentSettings()
    parent = Artifact.open(input, "detections", "tracks", "scores", "calibrated")
    kind, model = "masks" if parent.kind == "detections" else parent.kind, model_ref(settings.model)
    job = Job("segment", VERSION, kind, output, settings, parent=parent, models=[model])
    if job.is_done():
        return output
    identity = [VERSION, hash_file(input), model.revision, asdict(settings)]
    store = Cache(output.parent, "masks", identity)
    missing = [number for number, _ in _boxes_by_frame(parent) if store.get([number]) == [None]]
    if missing:
        _fill(store, parent, missing, settings)
    return job.write(_with_masks(chunk, store, parent) for chunk in parent.chunks(rows=2048))


def _fill(store: Cache, parent: Artifact, numbers: list[int], settings: SegmentSettings) -> None:
    video = video_of(parent.source)
    from stages.segment.key_frames import KeyFrames
    from stages.segment.sam import load_sam

    sam, boxed = load_sam(settings.model), _boxes_by_frame(parent)
    frames = progress(video.frames(numbers), "Segmenting", len(numbers))
    for _, chunk in groupby(frames, lambda frame: frame.number // CHUNK_FRAMES):
        key_frames, masks = KeyFrames(sam, settings.side, settings.key_interval), {}
        for frame in chunk:
            boxes = next(boxes for number, boxes in boxed if number == frame.number)
            masks[frame.number] = b"\n".join(key_frames.masks(frame, boxes))
        store.put(masks)


def _prompts(chunk: pa.Table) -> tuple[pa.Table, Array]:
    """The boxes to segment, and each row's place among them, or -1.

    A box that matches several sentences is segmented once.
    """
    if "match" not in chunk.column_names:
        return chunk, np.arange(len(chunk))
    matched, places = np.flatnonzero(chunk["match"].to_numpy()), np.full(len(chunk), -1)
    keys = np.column_stack([chunk[name].to_numpy()[matched] for name in ("frame", "track_id")])
    _, firsts, places[matched] = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    return chunk.take(matched[firsts]), places


def _boxes_by_frame(artifact: Artifact) -> Iterator[tuple[int, Array]]:
    scored = ["track_id", "match"] if "match" in artifact.schema.names else []
    for chunk in artifact.chunks(["frame", *BOX, *scored]):
        prompts, _ = _prompts(chunk)
        boxes = boxes_of(prompts)
        yield from ((n, boxes[rows]) for n, rows in groups(prompts["frame"].to_numpy()).items())


def _with_masks(chunk: pa.Table, store: Cache, parent: Artifact) -> pa.Table:
    prompts, places = _prompts(chunk)
    numbers, counts = np.unique(prompts["frame"].to_numpy(), return_counts=True)
    size = [parent.source.height, parent.source.width]
    masks = [
        code and {"size": size, "counts": code.decode()}
        for value, count in zip(store.get(numbers.tolist()), counts, strict=True)
        for code in (value.split(b"\n") if value else [None] * count)
    ]
    column = pa.array(masks, MASK.type).take(pa.array(places, mask=places < 0))
    others = [name for name in chunk.column_names if name != MASK.name]
    return chunk.select(others).append_column(MASK, column)
