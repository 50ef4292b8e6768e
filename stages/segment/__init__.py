"""Segment: a mask for every box, from SAM."""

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
from stages.common.media import video_of
from stages.common.models.hub import SAM, model_ref
from stages.common.progress import progress

VERSION = 1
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
    """The most seconds between the frames that SAM's encoder sees; 0 for every frame."""

    def __post_init__(self) -> None:
        if not 128 <= self.side <= 1024:
            raise UsageError(f"--side is {self.side}. Give 128 to 1024 pixels.")
        if not self.key_interval >= 0:
            raise UsageError(f"--key-interval is {self.key_interval}. Give 0 or more seconds.")


def segment(input: Path, output: Path, settings: SegmentSettings | None = None) -> Path:
    """Add a `mask` to each row of a detections artifact. It is null where a frame has no image."""
    settings = settings or SegmentSettings()
    parent, model = Artifact.open(input, "detections"), model_ref(settings.model)
    job = Job("segment", VERSION, "masks", output, settings, parent=parent, models=[model])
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


def _boxes_by_frame(artifact: Artifact) -> Iterator[tuple[int, Array]]:
    for chunk in artifact.chunks(["frame", *BOX]):
        boxes = boxes_of(chunk)
        yield from ((n, boxes[rows]) for n, rows in groups(chunk["frame"].to_numpy()).items())


def _with_masks(chunk: pa.Table, store: Cache, parent: Artifact) -> pa.Table:
    numbers, counts = np.unique(chunk["frame"].to_numpy(), return_counts=True)
    size = [parent.source.height, parent.source.width]
    masks = [
        code and {"size": size, "counts": code.decode()}
        for value, count in zip(store.get(numbers.tolist()), counts, strict=True)
        for code in (value.split(b"\n") if value else [None] * count)
    ]
    return chunk.append_column(MASK, pa.array(masks, MASK.type))
